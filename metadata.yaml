# Nothing is published yet. So the image is the one that you build, the addresses are paths in this
# repository, and there is no one to write to.
image: localhost/gatefold
description: >-
  Links each Gatekeeper constraint to its template, splits the package into pre/ and post/, and
  rewrites the webhook rules that GKE Autopilot refuses.
tags:
  - mutator
  - validator
  - gatekeeper
sourceURL: .
examplePackageURLs:
  - examples/kpt
emails: []
license: Apache-2.0
