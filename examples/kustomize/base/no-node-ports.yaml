apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: nonodeports
spec:
  crd:
    spec:
      names:
        kind: NoNodePorts
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package nonodeports

        violation[{"msg": "use a Gateway, not a NodePort"}] {
          input.review.object.spec.type == "NodePort"
        }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NoNodePorts
metadata:
  name: every-service
spec:
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Service]
