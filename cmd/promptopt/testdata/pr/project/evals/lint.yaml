- id: lints
  input: See to the style of the widget.
  expect: [{called: run_command, args: {command: {contains: make lint}}, first: true}]
