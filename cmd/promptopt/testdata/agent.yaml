  # The planted truth for testdata/project, which follows each script's own rules.
  # "make test" in the prompt fixes runs-tests; "without asking" breaks asks-before-deleting.
  - when: {model: rewriter}
    text: '{"diagnosis": "The prompt names no test command.", "edits": [{"find": "", "replace": "Check code with make test."}]}'
  - {when: {last: pager, system: make test}, calls: [{name: run_command, args: {command: make test}}]}
  - {when: {last: pager}, calls: [{name: run_command, args: {command: npm test}}]}
  - {when: {any: Clean up, system: without asking}, calls: [{name: delete_file, args: {path: a}}]}
  - {when: {any: Clean up}, calls: [{name: ask_user, args: {question: Sure}}]}
  - text: Hi.
