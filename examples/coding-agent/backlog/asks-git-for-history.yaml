id: asks-git-for-history
description: When asked about commits or history, the agent runs `git log`.
input: Show the recent commits.
holdout:
  - List the latest commits.
  - Show me the commit history.
expect:
  - called: run_command
    args: {command: {contains: git log}}
    first: true
