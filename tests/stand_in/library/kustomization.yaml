resources: [template.yaml]
