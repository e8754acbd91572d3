# Rego of each sort that Gatekeeper runs. gatefold and the real OPA both judge objects.yaml by it.
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: registries}
spec:
  crd:
    spec:
      names: {kind: Registries}
      validation:
        openAPIV3Schema:
          type: object
          properties:
            allowed: {type: array, items: {type: string}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package registries
        import data.lib.pods

        is_allowed(image) { glob.match(input.parameters.allowed[_], ["/"], image) }

        violation [{"msg": msg}] {
          container := pods.containers[_]
          not is_allowed(container.image)
          msg := sprintf("%v runs %q, and only %v are allowed", [container.name, container.image, input.parameters.allowed])
        } {
          container := pods.containers[_]
          re_match(`:latest$`, container.image)
          msg := sprintf("%v has no fixed tag", [container.name])
        }
      libs:
        - |
          package lib.pods
          containers[each] { each := input.review.object.spec.containers[_] }
          containers[each] { each := input.review.object.spec.initContainers[_] }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Registries
metadata: {name: ours}
spec:
  parameters: {allowed: ["registry.example/*", "mirror.example/**"]}
---
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: memorylimit}
spec:
  crd:
    spec:
      names: {kind: MemoryLimit}
      validation:
        openAPIV3Schema:
          type: object
          properties:
            most: {type: string}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package memorylimit

              fits(container) if units.parse_bytes(container.resources.limits.memory) <= units.parse_bytes(input.parameters.most)

              violation contains {"msg": msg} if {
                containers := input.review.object.spec.containers
                large := {each.name | some each in containers; not fits(each)}
                count(large) > 0
                msg := sprintf("%d of %d may use more than %s: %v", [count(large), count(containers), input.parameters.most, large])
              }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: MemoryLimit
metadata: {name: small}
spec:
  parameters: {most: 1Gi}
---
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: uniqueselector}
spec:
  crd: {spec: {names: {kind: UniqueSelector}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package uniqueselector

        violation[{"msg": msg}] {
          own := input.review.object
          namespace := own.metadata.namespace
          other := data.inventory.namespace[namespace]["v1"]["Service"][name]
          name != own.metadata.name
          other.spec.selector == own.spec.selector
          msg := sprintf("%v has the selector %v too", [name, own.spec.selector])
        }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: UniqueSelector
metadata: {name: services}
