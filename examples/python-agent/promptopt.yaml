prompt: system.md
suites:
  - runner: pytest
    args: [evals]
    repeatable: true
    model_env: AGENT_MODEL # the agent is given agent.model in this variable
agent:
  model: gpt-4.1-mini # also writes the edits
