apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: gatekeeper-mutating-webhook-configuration
  labels:
    gatekeeper.sh/system: "yes"
webhooks:
  - name: mutation.gatekeeper.sh
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig:
      service: {name: gatekeeper-webhook-service, namespace: gatekeeper-system, path: /v1/mutate}
    rules:
      # Autopilot refuses this rule, because it can match nodes.
      - apiGroups: ["*"]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources:
          - "*"
          - pods/ephemeralcontainers
          - nodes/proxy
