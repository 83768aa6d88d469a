resources: [../replica]
nameSuffix: -index
labels:
  - pairs: {app.kubernetes.io/component: index}
    includeSelectors: true
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/1, value: index}
