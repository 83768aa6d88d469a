resources: [../replica]
nameSuffix: -connections
labels:
  - pairs: {app.kubernetes.io/component: connections}
    includeSelectors: true
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/1, value: connections}
