apiVersion: fn.kpt.dev/v1alpha1
kind: Gatefold
metadata:
  name: gatefold
spec:
  normalize: true
  forbidKinds: [Ingress]
