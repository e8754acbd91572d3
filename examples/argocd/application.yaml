apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: policies
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/policies.git
    targetRevision: main
    path: out
    # Only for a package with folders and no kustomization.yaml, which Argo CD would then apply as
    # an object:
    # directory: {recurse: true}
  destination:
    name: in-cluster
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - RespectIgnoreDifferences=true
      # An old policy stays until the one that replaces it is in force. Keep these two together: with
      # the first alone, a template that is pruned stays Terminating for good.
      - PruneLast=true
      - PrunePropagationPolicy=background
    # A Gatekeeper pod that lags can still deny a constraint for a moment.
    retry:
      limit: 10
      # Or the fix for a broken commit waits until the retries of that commit are used up.
      refresh: true
      backoff:
        duration: 5s
        factor: 2
        maxDuration: 1m
  # GKE Autopilot adds its own namespaces to these selectors, and its list keeps growing. Ignoring the
  # whole selector would also keep your own exemptions from being applied.
  ignoreDifferences:
    - group: admissionregistration.k8s.io
      kind: MutatingWebhookConfiguration
      jqPathExpressions:
        - .webhooks[]?.namespaceSelector.matchExpressions[]? | select(any(.values[]?; startswith("gke-")))
    - group: admissionregistration.k8s.io
      kind: ValidatingWebhookConfiguration
      jqPathExpressions:
        - .webhooks[]?.namespaceSelector.matchExpressions[]? | select(any(.values[]?; startswith("gke-")))
