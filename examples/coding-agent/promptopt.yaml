prompt: system.md
evals: evals
agent:
  # examples/demo/with-model serves this model, and gives its address in the environment.
  model: smollm2-1.7b
  tools: [run_command, read_file, delete_file, ask_user]
  max_steps: 2
