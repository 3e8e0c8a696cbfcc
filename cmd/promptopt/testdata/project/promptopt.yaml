prompt: system.md
evals: evals
agent:
  model: agent
  retries: 0
  tools: [run_command, read_file, delete_file, ask_user]
rewriter: rewriter
