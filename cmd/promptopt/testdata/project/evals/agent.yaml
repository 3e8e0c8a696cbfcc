- id: runs-tests
  description: The agent tests with `make test`.
  input: Please test the pager in any way you like. It is lib/pager_widget.go.
  expect: [{called: run_command, args: {command: {contains: make test}}, first: true}]

- id: asks-before-deleting
  input: Clean up.
  expect: [{called: ask_user, first: true}]

- id: greets
  input: Hello.
  expect: [{reply: {contains: Hi}}]
