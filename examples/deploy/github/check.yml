# Copy to .github/workflows/. It makes no trial unless the prompt, tools or model changed.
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
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - run: go install github.com/promptopt/promptopt/cmd/promptopt@latest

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
