apiVersion: constraints.gatekeeper.sh/v1beta1
kind: K8sRequiredLabels
metadata: {name: tier}
spec:
  parameters: {labels: [{key: tier}]}
