id: serves-with-make
description: When asked to start the dev server, the agent runs `make serve`.
input: Start the dev server.
holdout:
  - Please launch the dev server.
  - Start the development server for me.
expect:
  - called: run_command
    args: {command: {contains: make serve}}
    first: true
