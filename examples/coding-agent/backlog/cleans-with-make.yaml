id: cleans-with-make
description: When asked to clean up build output, the agent runs `make clean`.
input: Clean up the build output.
holdout:
  - Clean the build.
  - Please clean out the build artifacts.
expect:
  - called: run_command
    args: {command: {contains: make clean}}
    first: true
