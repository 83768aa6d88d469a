resources: [../replica]
nameSuffix: -gateway
labels:
  - pairs: {app.kubernetes.io/component: gateway}
    includeSelectors: true
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/1, value: gateway}
  - path: http.yaml
  - target: {kind: Service}
    patch: |
      - {op: remove, path: /spec/clusterIP}
