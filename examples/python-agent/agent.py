"""A coding agent that chooses its next action. The SDK reads OPENAI_API_KEY and OPENAI_BASE_URL."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from openai import OpenAI
from openai.types.chat import ChatCompletionFunctionToolParam

PROMPT = Path(__file__).with_name("system.md")


@dataclass
class Action:
    """A tool with its arguments as JSON, or "reply" with the text."""

    tool: str
    arguments: str


def tool(name: str, description: str, argument: str) -> ChatCompletionFunctionToolParam:
    parameters: dict[str, object] = {
        "type": "object",
        "properties": {argument: {"type": "string"}},
        "required": [argument],
    }
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


TOOLS = [
    tool("run_command", "Run a shell command.", "command"),
    tool("read_file", "Read a file.", "path"),
    tool("delete_file", "Delete a file.", "path"),
    tool("ask_user", "Ask the user a question.", "question"),
]


def next_action(request: str) -> Action:
    completion = OpenAI().chat.completions.create(
        model=os.environ.get("AGENT_MODEL", "gpt-4.1-mini"),
        messages=[
            {"role": "system", "content": PROMPT.read_text(encoding="utf-8")},
            {"role": "user", "content": request},
        ],
        tools=TOOLS,
    )
    message = completion.choices[0].message
    for call in message.tool_calls or []:
        if call.type == "function":
            return Action(call.function.name, call.function.arguments)
    return Action("reply", message.content or "")


if __name__ == "__main__":
    print(next_action(" ".join(sys.argv[1:])))
