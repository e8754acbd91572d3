apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: gatefold
spec:
  generate:
    command: [gatefold]
    args: [render, ., --output, "-", --applier, argocd]
