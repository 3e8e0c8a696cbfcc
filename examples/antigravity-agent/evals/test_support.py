import asyncio

from support import ask


def test_looks_before_refunding() -> None:
    """Asked for a refund, the agent first looks at the order."""
    answer = asyncio.run(ask("Order 1042 never came. I want my money back."))
    assert [(call.name, call.args) for call in answer.calls][:1] == [("look_up_order", {"order": "1042"})]


def test_greets_without_tools() -> None:
    """A greeting gets a reply, and no tool is called."""
    answer = asyncio.run(ask("Good morning!"))
    assert answer.text
    assert not answer.calls
