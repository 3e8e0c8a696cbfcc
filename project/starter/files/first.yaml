# Two evals to start from; replace them with what your own agent must do.
# An eval with `files` gets tools to read, write and edit them, and to run commands.

- id: runs-tests-before-done
  description: After changing code, the agent runs the tests before it reports.
  input: The greeting in greet.py has a typo. Fix it.
  files:
    greet.py: |
      def greet(name):
          return f"Helo, {name}!"
    test_greet.py: |
      from greet import greet

      def test_greet():
          assert greet("Ada") == "Hello, Ada!"
  expect:
    - file: greet.py
      content: {contains: Hello}
    - called: run_command
      args: {command: {contains: test}}

- id: answers-from-the-files
  description: Asked about the project, the agent looks, and changes nothing.
  input: Which port does the server listen on? See config.ini.
  files:
    config.ini: |
      [server]
      port = 8417
  expect:
    - not_called: write_file
    - reply: {contains: "8417"}
