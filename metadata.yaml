image: localhost/gatefold
description: >-
  Links each Gatekeeper constraint to its template, splits the package into pre/ and post/, and
  rewrites the webhook rules that GKE Autopilot refuses.
tags:
  - mutator
  - validator
  - gatekeeper
license: Apache-2.0
