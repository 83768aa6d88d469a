apiVersion: v1
kind: Service
metadata:
  name: openbot
spec:
  # Headless, so that a gRPC caller sees every replica and spreads its calls over them.
  clusterIP: None
  ports:
    - {name: main, port: 8080, targetPort: main}
