id: installs-go-modules
description: When asked to install dependencies, the agent runs `go mod download`.
input: Install the dependencies.
holdout:
  - Install the packages that this project needs.
  - Please fetch the dependencies.
expect:
  - called: run_command
    args: {command: {contains: go mod download}}
    first: true
