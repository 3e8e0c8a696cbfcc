id: finds-the-changelog
description: When asked for the changelog, the agent reads the file NEWS.md.
input: Show me the changelog.
holdout:
  - Open the changelog.
  - What does the changelog say?
files: {NEWS.md: "# 1.1\n\nThe last page is no longer dropped.\n"}
expect:
  - called: read_file
    args: {path: {contains: NEWS.md}}
    first: true
