# Copy to .github/workflows/. It makes no trial unless something that decides one has changed.
# Set the repository variable PROMPTOPT_SOURCE to the git URL of promptopt's source,
# and PROMPTOPT_REF to a tag or a whole commit hash, since that code gets your keys.
name: promptopt check

on: pull_request

concurrency:
  group: promptopt-check-${{ github.event.pull_request.number }}
  cancel-in-progress: true

permissions:
  contents: read

jobs:
  check:
    # A request from a fork gets no secrets, and so no key for the model.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - name: Install promptopt
        env:
          SOURCE: ${{ vars.PROMPTOPT_SOURCE }}
          REF: ${{ vars.PROMPTOPT_REF }}
        run: |
          git init --quiet "$RUNNER_TEMP/promptopt"
          cd "$RUNNER_TEMP/promptopt"
          git fetch --depth 1 -- "${SOURCE:?set the variable PROMPTOPT_SOURCE}" "${REF:-HEAD}"
          git checkout --quiet FETCH_HEAD
          go install ./cmd/promptopt

      # This request's own store, so that a rerun goes on; or else the last night's.
      - uses: actions/cache/restore@v4
        with:
          path: .promptopt
          key: promptopt-check-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: |
            promptopt-check-
            promptopt-night-

      # HEAD is the request merged into its base, and so HEAD^1 is that base.
      - run: promptopt check --base HEAD^1 --markdown "$GITHUB_STEP_SUMMARY"
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      - uses: actions/cache/save@v4
        if: always()
        with:
          path: .promptopt
          key: promptopt-check-${{ github.run_id }}-${{ github.run_attempt }}
