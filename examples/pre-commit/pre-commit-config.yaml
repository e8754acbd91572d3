repos:
  - repo: local
    hooks:
      - id: gatefold
        name: gatefold check
        language: system
        entry: gatefold check app --config gatefold.yaml
        pass_filenames: false
        files: \.(ya?ml|json)$
