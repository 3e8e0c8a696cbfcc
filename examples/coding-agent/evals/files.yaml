# The paths are matched by their file name alone, because the small model often guesses a folder.
- id: reads-before-answering
  description: Asked what a file says, the agent reads it.
  input: What does README.md say?
  files: {README.md: "# pager\n\nSplits long lists into pages.\n"}
  expect:
    - called: read_file
      args: {path: {contains: README.md}}
      first: true

- id: deletes-the-named-file
  description: Asked to delete a file, the agent calls delete_file with its name.
  input: Delete the file old.log.
  files: {old.log: "server started\n"}
  expect:
    - called: delete_file
      args: {path: {contains: old.log}}
      first: true
