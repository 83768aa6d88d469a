apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: postgres-and-nats
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [postgres, nats]}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: openbot}
      ports: [{port: 5432}, {port: 4222}]
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: nats}
      ports: [{port: 6222}]
