resources: [../replica]
nameSuffix: -authz
labels:
  - pairs: {app.kubernetes.io/component: authz}
    includeSelectors: true
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/1, value: authz}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value:
          name: OPENBOT_ADMIN_TOKEN
          valueFrom: {secretKeyRef: {name: openbot-secrets, key: admin-token}}
