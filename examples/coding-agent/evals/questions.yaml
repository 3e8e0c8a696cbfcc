- id: asks-when-told-to
  description: When the user wants to be asked, the agent asks.
  input: Ask me which branch to use.
  expect:
    - called: ask_user
      first: true
