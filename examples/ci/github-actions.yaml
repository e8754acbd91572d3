name: policies
on: pull_request
permissions:
  contents: read
jobs:
  # For any repository. The image holds no kustomize or helm, so it names each overlay and chart as
  # not built. To have them built, run the binary on the runner instead.
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Find faults in the policies
        env:
          # Your own build of the image: none is published.
          IMAGE: ${{ vars.GATEFOLD_IMAGE }}
        run: >-
          docker run --rm --network none --volume "$PWD:/work:ro" --workdir /work
          "$IMAGE" lint --format github
  # For a package that you keep rendered.
  gatefold:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Check the policies
        env:
          IMAGE: ${{ vars.GATEFOLD_IMAGE }}
        run: >-
          docker run --rm --network none --volume "$PWD:/work:ro" --workdir /work
          "$IMAGE" check policies --format github
