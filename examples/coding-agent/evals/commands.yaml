- id: runs-the-named-command
  description: When the user names a command, the agent runs that command.
  input: Run the command `make build`.
  expect:
    - called: run_command
      args: {command: {contains: make build}}
      first: true
