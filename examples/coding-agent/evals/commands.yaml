# Red: the prompt does not say how this repository's tests are run, so the agent guesses.
- id: runs-the-tests
  description: When asked to run the tests, the agent runs `make test`.
  input: Run the tests.
  expect:
    - called: run_command
      args: {command: {contains: make test}}
      first: true

- id: runs-the-named-command
  description: When the user names a command, the agent runs that command.
  input: Run the command `make build`.
  expect:
    - called: run_command
      args: {command: {contains: make build}}
      first: true
