resources:
  - ../base
transformers:
  - gatefold.yaml
