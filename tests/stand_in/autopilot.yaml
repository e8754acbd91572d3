# A stand-in for GKE Autopilot's restriction on mutating webhooks, written from its
# documentation. The message starts as the one that users report for a webhook.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: autopilot-stand-in
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [mutatingwebhookconfigurations]
  variables:
    - name: restricted
      expression: >-
        [['', 'nodes'], ['', 'persistentvolumes'],
         ['certificates.k8s.io', 'certificatesigningrequests'],
         ['authentication.k8s.io', 'tokenreviews']]
  validations:
    - message: >-
        GKE Admission Webhook Controller: the following (group,resource) pairs are not allowed in
        webhook rules: those that Autopilot restricts
      expression: >-
        !object.webhooks.exists(hook, has(hook.rules) && hook.rules.exists(rule,
          variables.restricted.exists(pair,
            rule.apiGroups.exists(group, group in ['*', pair[0]]) &&
            rule.resources.exists(entry, entry.split('/')[0] in ['*', pair[1]]))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: autopilot-stand-in
spec:
  policyName: autopilot-stand-in
  validationActions: [Deny]
