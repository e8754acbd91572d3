apiVersion: fn.kpt.dev/v1alpha1
kind: Gatefold
metadata:
  name: pre
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: gatefold
spec:
  stage: pre
