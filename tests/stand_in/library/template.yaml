# A stand-in for the Gatekeeper library's policy of this name, with the same kind and parameters.
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: k8srequiredlabels
spec:
  crd:
    spec:
      names: {kind: K8sRequiredLabels}
      validation:
        openAPIV3Schema:
          type: object
          properties:
            labels:
              type: array
              items: {type: object, properties: {key: {type: string}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package k8srequiredlabels

        violation[{"msg": sprintf("missing required label %v", [wanted.key])}] {
          wanted := input.parameters.labels[_]
          not input.review.object.metadata.labels[wanted.key]
        }
