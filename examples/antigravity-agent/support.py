"""A bookshop's support agent, on Google's Antigravity SDK."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from google.antigravity import Agent, CapabilitiesConfig, LocalOpenAIAgentConfig
from google.antigravity.types import ToolCall


def look_up_order(order: str) -> str:
    """Returns the state of an order, given its number."""
    return f"Order {order} was delivered on Monday."


def refund(order: str) -> str:
    """Refunds an order in full, given its number."""
    return f"Order {order} is refunded."


@dataclass
class Answer:
    text: str
    calls: list[ToolCall]


async def ask(question: str) -> Answer:
    with tempfile.TemporaryDirectory() as scratch:
        config = LocalOpenAIAgentConfig(
            model=os.environ["AGENT_MODEL"],
            # The SDK adds /v1 itself.
            base_url=os.environ["OPENAI_BASE_URL"].removesuffix("/v1"),
            system_instructions=Path(__file__).with_name("system.md").read_text(encoding="utf-8"),
            tools=[look_up_order, refund],
            capabilities=CapabilitiesConfig(enabled_tools=[], enable_subagents=False),
            app_data_dir=scratch,
            save_dir=scratch,
        )
        async with Agent(config) as agent:
            response = await agent.chat(question)
            calls = [call async for call in response.tool_calls]
            return Answer(await response.text(), calls)
