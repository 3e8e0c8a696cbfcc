prompt: {file: src/prompt.ts, region: system}
suites:
  - runner: vitest
    repeatable: true
    model_env: AGENT_MODEL # the agent is given agent.model in this variable
hooks:
  build: npm run build # the evals import dist/
agent:
  model: gpt-4.1-mini # also writes the edits
