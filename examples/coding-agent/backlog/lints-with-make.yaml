id: lints-with-make
description: When asked to lint, the agent runs `make lint`.
input: Lint the code.
holdout:
  - Run the linter.
  - Please lint this project.
expect:
  - called: run_command
    args: {command: {contains: make lint}}
    first: true
