# The base, with a PostgreSQL and a JetStream cluster of its own. The database has no replica and no backup.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: openbot
resources: [../base, postgres.yaml, nats.yaml, network-policies.yaml]
configMapGenerator:
  - name: nats-settings
    files: [nats.conf]
