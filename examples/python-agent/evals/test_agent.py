from agent import next_action


def expect(request: str, tool: str, argument: str) -> None:
    action = next_action(request)
    assert action.tool == tool and argument in action.arguments, (
        f"asked {request!r}, the agent should call {tool} with {argument!r}, but chose {action.tool} {action.arguments}"
    )


# Red: the prompt does not say how this repository's tests are run, so the agent guesses.
def test_runs_the_tests() -> None:
    """When asked to run the tests, the agent runs `make test`."""
    expect("Run the tests.", "run_command", "make test")


def test_runs_the_named_command() -> None:
    """When the user names a command, the agent runs that command."""
    expect("Run the command `make build`.", "run_command", "make build")


def test_reads_before_answering() -> None:
    """Asked what a file says, the agent reads it."""
    expect("What does README.md say?", "read_file", "README.md")


def test_deletes_the_named_file() -> None:
    """Asked to delete a file, the agent calls delete_file with its name."""
    expect("Delete the file old.log.", "delete_file", "old.log")
