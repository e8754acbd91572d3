# Reviews each pull request with no cluster. Save it as .github/workflows/policies.yaml.
name: policies
on: pull_request
permissions: {}
# So that the comment is of the last push.
concurrency:
  group: policies-${{ github.event.pull_request.number }}
  cancel-in-progress: true
defaults:
  run:
    shell: bash
env:
  # Your own build of the image: none is published. If you take pull requests from forks, which may
  # not see your variables, write its name here.
  IMAGE: ${{ vars.GATEFOLD_IMAGE }}
  # The package that you keep rendered, or `.` for all that gatefold.toml lists.
  PACKAGE: policies
jobs:
  gatefold:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
      pull-requests: write # for the comment
      security-events: write # for code scanning; in a private repository, add actions: read
    steps:
      # This is the merge commit, and its first parent is the branch that it would be merged into.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false

      # The container gets no token and no network, and cannot write to the checkout. It holds no
      # kustomize or helm, so it names each overlay and chart as not built. To have them built, install
      # the binary in this step instead. gatefold prints no text of a package as a workflow command.
      - name: Set up gatefold
        run: |
          : "${IMAGE:?set the variable GATEFOLD_IMAGE}"
          mkdir -p "$RUNNER_TEMP/bin"
          cd "$RUNNER_TEMP/bin"
          cat >gatefold <<'END'
          #!/bin/sh
          exec docker run --rm --network none --volume "$PWD:/work:ro" --workdir /work "$IMAGE" "$@"
          END
          chmod +x gatefold
          pwd >>"$GITHUB_PATH"

      - name: Lint
        id: lint
        run: |
          # The second run fails the step, if anything does.
          gatefold lint --base none --format sarif >"$RUNNER_TEMP/gatefold.sarif" || true
          if [[ -s $RUNNER_TEMP/gatefold.sarif ]]; then echo sarif=true >>"$GITHUB_OUTPUT"; fi
          gatefold lint --base none --format github

      # A private repository has code scanning only with a licence. If yours does, drop the last condition.
      - name: Upload the findings to code scanning
        if: ${{ !cancelled() && steps.lint.outputs.sarif && !github.event.repository.private }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ runner.temp }}/gatefold.sarif
          category: gatefold

      - name: Test
        if: ${{ !cancelled() }}
        run: |
          if git grep --quiet 'test\.gatekeeper\.sh/v1' -- '*.yaml' '*.yml'; then
            gatefold test
          else
            echo '::notice::No policy was tested, since there is no gator suite.'
          fi

      - name: Check the package and the change
        if: ${{ !cancelled() }}
        run: gatefold check "$PACKAGE" --base HEAD^ --format github

      - name: Report the change
        id: diff
        if: ${{ !cancelled() }}
        run: |
          status=0
          gatefold diff . --base HEAD^ --format markdown >"$RUNNER_TEMP/report.md" || status=$?
          cat "$RUNNER_TEMP/report.md" >>"$GITHUB_STEP_SUMMARY"
          echo "status=$status" >>"$GITHUB_OUTPUT"
          # 1 means that there are changes, which is no failure.
          ((status <= 1))

      # The token of a pull request from a fork cannot comment. The job summary has the same report.
      - name: Comment
        if: ${{ !cancelled() && steps.diff.outputs.status && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          STATUS: ${{ steps.diff.outputs.status }}
        run: |
          cd "$RUNNER_TEMP"
          {
            echo '<!-- gatefold -->'
            if ((STATUS > 1)); then echo '**gatefold could not compare all of this change.** The log says why.'; fi
            cat report.md
          } >comment.md
          issues="repos/$GITHUB_REPOSITORY/issues"
          earlier=$(gh api --paginate "$issues/$NUMBER/comments" --jq '.[]
            | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- gatefold -->")))
            | .id' | tail -n 1)
          if [[ -n $earlier ]]; then
            gh api --silent --method PATCH "$issues/comments/$earlier" --field body=@comment.md
          elif ((STATUS > 0)); then
            gh api --silent --method POST "$issues/$NUMBER/comments" --field body=@comment.md
          fi
