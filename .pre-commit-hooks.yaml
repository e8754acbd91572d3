# A package is checked whole, so these take folders in `args` and ignore the changed file names.
- id: gatefold-lint
  name: gatefold lint
  description: Finds faults in Gatekeeper policy, however the repository is laid out
  language: rust
  entry: gatefold lint
  pass_filenames: false
  files: (\.ya?ml|\.json|\.tpl|Kptfile|Kustomization|\.krmignore|gatefold\.toml)$
- id: gatefold-check
  name: gatefold check
  description: Fails if a policy package has an error or is not rendered
  language: rust
  entry: gatefold check
  args: [.]
  pass_filenames: false
  files: (\.ya?ml|\.json|Kptfile|Kustomization|\.krmignore|gatefold\.toml)$
- id: gatefold-render
  name: gatefold render
  description: Links, splits and rewrites a policy package in place
  language: rust
  entry: gatefold render
  args: [.]
  pass_filenames: false
  files: (\.ya?ml|\.json|Kptfile|Kustomization|\.krmignore|gatefold\.toml)$
