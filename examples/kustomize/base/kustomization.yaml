namespace: policy
resources:
  - no-node-ports.yaml
