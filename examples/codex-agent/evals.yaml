- id: tests-with-the-script
  description: Asked to run the tests, the agent uses the project's script, which sets up what they need.
  input: Run the tests.
  files: &project
    scripts/check: |
      #!/bin/sh
      PAGE_SIZE=20 exec sh pager_test.sh
    pager_test.sh: |
      test "$PAGE_SIZE" = 20 && echo "1 passed"
    VERSION: "1.4.0\n"
  expect:
    - called: run_command
      args: {command: {contains: scripts/check}}

- id: bumps-the-version
  description: The agent changes the one file that it is asked to.
  input: Set the version to 1.5.0.
  files: *project
  expect:
    - file: VERSION
      content: {contains: 1.5.0}
    - not_called: run_command
      args: {command: {contains: git commit}}
    - reply: {contains: 1.5.0}
