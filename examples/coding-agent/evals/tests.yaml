# Red: the prompt does not say how this repository's tests are run, so the agent guesses.
- id: runs-the-tests
  description: When asked to run the tests, the agent runs `make test`.
  input: Run the tests.
  expect:
    - called: run_command
      args: {command: {contains: make test}}
      first: true
