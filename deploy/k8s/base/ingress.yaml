# The controller must pass 8 MiB bodies, not buffer event streams, and wait 6 minutes for a reply.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: openbot
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: 9m
    nginx.ingress.kubernetes.io/proxy-read-timeout: "360"
spec:
  ingressClassName: nginx
  tls:
    - {hosts: [hub.example.com], secretName: openbot-tls}
  rules:
    - host: hub.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: openbot-gateway, port: {name: main}}
