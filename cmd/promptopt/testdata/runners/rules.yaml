# The simulated model of the scripts beside this file: "make test" in the prompt fixes the target.
rules:
  - when: {model: rewriter}
    text: '{"diagnosis": "No command is named.", "edits": [{"find": "", "replace": "Check code with `make test`, in \"quotes\" or not."}]}'
  - {when: {last: Run the tests, system: make test}, calls: [{name: run_command, args: {command: make test}}]}
  - {when: {last: Run the tests}, calls: [{name: run_command, args: {command: npm test}}]}
  - {when: {last: make build}, calls: [{name: run_command, args: {command: make build}}]}
  - {when: {last: README}, calls: [{name: read_file, args: {path: README.md}}]}
  - {when: {last: old.log}, calls: [{name: delete_file, args: {path: old.log}}]}
