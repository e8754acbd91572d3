name: policies
on: pull_request
permissions:
  contents: read
jobs:
  gatefold:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Check the policies
        env:
          # Your own build of the image: none is published.
          IMAGE: ${{ vars.GATEFOLD_IMAGE }}
        run: >-
          docker run --rm --network none --volume "$PWD:/work:ro" --workdir /work
          "$IMAGE" check policies --format github
