# What the five services share. Each names itself in a folder beside this one.
resources: [deployment.yaml, service.yaml, scaling.yaml]
labels:
  - pairs: {app.kubernetes.io/name: openbot}
    includeSelectors: true
