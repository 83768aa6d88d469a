resources: [../replica]
nameSuffix: -operations
labels:
  - pairs: {app.kubernetes.io/component: operations}
    includeSelectors: true
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/1, value: operations}
      - {op: replace, path: /spec/template/spec/containers/0/resources/limits/memory, value: 2Gi}
