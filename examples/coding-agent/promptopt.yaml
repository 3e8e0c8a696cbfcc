prompt: system.md
evals: evals
agent:
  # examples/demo/with-model serves this model, and gives its own port in the environment.
  model: smollm2-1.7b
  base_url: http://127.0.0.1:11434/v1
  tools: [run_command, read_file, delete_file, ask_user]
  max_steps: 2
