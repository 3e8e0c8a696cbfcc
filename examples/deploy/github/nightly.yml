# Copy to .github/workflows/. Under Settings > Actions, allow workflows to create pull requests.
# Set the repository variable PROMPTOPT_SOURCE to the git URL of promptopt's source,
# and PROMPTOPT_REF to a tag or a whole commit hash, since that code gets your keys.
name: promptopt nightly

on:
  schedule:
    - cron: "17 3 * * *" # UTC
  workflow_dispatch:

concurrency: promptopt-nightly

permissions:
  contents: write
  pull-requests: write

jobs:
  night:
    runs-on: ubuntu-latest
    timeout-minutes: 180 # keep it above budget.time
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

      # The store holds transcripts, and any workflow of the repository can read
      # this cache, that of a pull request from a fork too.
      - uses: actions/cache/restore@v4
        with:
          path: .promptopt
          key: promptopt-night-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: promptopt-night-

      - run: promptopt nightly --markdown "$GITHUB_STEP_SUMMARY"
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          # Workflows do not start by themselves on a request opened with github.token.
          GITHUB_TOKEN: ${{ secrets.PROMPTOPT_GITHUB_TOKEN || github.token }}
          PROMPTOPT_WEBHOOK_URL: ${{ secrets.PROMPTOPT_WEBHOOK_URL }}

      - uses: actions/cache/save@v4
        if: always()
        with:
          path: .promptopt
          key: promptopt-night-${{ github.run_id }}-${{ github.run_attempt }}
