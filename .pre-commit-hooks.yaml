# A package is checked whole, so these take folders in `args` and ignore the changed file names.
- id: gatefold-check
  name: gatefold check
  description: Fails if a policy package has an error or is not rendered
  language: rust
  entry: gatefold check
  args: [.]
  pass_filenames: false
  files: (\.ya?ml|\.json|Kptfile|Kustomization|\.krmignore)$
- id: gatefold-render
  name: gatefold render
  description: Links, splits and rewrites a policy package in place
  language: rust
  entry: gatefold render
  args: [.]
  pass_filenames: false
  files: (\.ya?ml|\.json|Kptfile|Kustomization|\.krmignore)$
