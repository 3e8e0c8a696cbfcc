# A simulated model under which "make lint" in the prompt fixes lints.
rules:
  - when: {model: rewriter, any: See to the style}
    text: '{"diagnosis": "The prompt names no linter.", "edits": [{"find": "", "replace": "Tidy code with make lint."}]}'
  - {when: {last: See to the style, system: make lint}, calls: [{name: run_command, args: {command: make lint}}]}
