apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata: {name: labels}
tests:
  - name: tier
    template: template.yaml
    constraint: samples/constraint.yaml
    cases:
      - {name: bare, object: samples/bare.yaml, assertions: [{violations: 1}]}
