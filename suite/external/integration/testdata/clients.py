"""Holds conversations through the makers' own client libraries.

Each line of stdin names a protocol, whether to stream, and the variables with
the endpoint and the key. The model calls a tool, is given its result and
replies. A line of stdout has that reply, and the tokens that the library saw.
"""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

MODEL = "simulated"
SYSTEM = "You report the weather in few words."
QUESTION = "How warm is Zürich?"
SCHEMA: dict[str, Any] = {"type": "object", "properties": {"city": {"type": "string"}}}


def weather(city: object) -> str:
    return f"{city}: 21 °C"


def chat(stream: bool) -> tuple[str, int]:
    from openai import OpenAI
    from openai.types.chat import ChatCompletion

    api = OpenAI(max_retries=0).chat.completions
    history: list[Any] = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": QUESTION}]
    tools: list[Any] = [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}]
    tokens = 0
    while True:
        reply: ChatCompletion
        if stream:
            with api.stream(model=MODEL, messages=history, tools=tools, stream_options={"include_usage": True}) as s:
                reply = s.get_final_completion()
        else:
            reply = api.create(model=MODEL, messages=history, tools=tools)
        assert reply.usage
        tokens += reply.usage.total_tokens
        message = reply.choices[0].message
        if not message.tool_calls:
            return message.content or "", tokens
        history.append(message.to_dict())
        for call in message.tool_calls:
            assert call.type == "function"
            result = weather(json.loads(call.function.arguments)["city"])
            history.append({"role": "tool", "tool_call_id": call.id, "content": result})


def responses(stream: bool) -> tuple[str, int]:
    from openai import OpenAI
    from openai.types.responses import Response

    api = OpenAI(max_retries=0).responses
    history: list[Any] = [{"role": "user", "content": QUESTION}]
    tools: list[Any] = [{"type": "function", "name": "weather", "parameters": SCHEMA}]
    tokens = 0
    while True:
        reply: Response
        if stream:
            with api.stream(model=MODEL, instructions=SYSTEM, input=history, tools=tools) as s:
                reply = s.get_final_response()
        else:
            reply = api.create(model=MODEL, instructions=SYSTEM, input=history, tools=tools)
        assert reply.usage
        tokens += reply.usage.total_tokens
        calls = [item for item in reply.output if item.type == "function_call"]
        if not calls:
            return reply.output_text, tokens
        history += [item.to_dict(warnings=False) for item in reply.output]
        for call in calls:
            result = weather(json.loads(call.arguments)["city"])
            history.append({"type": "function_call_output", "call_id": call.call_id, "output": result})


def messages(stream: bool) -> tuple[str, int]:
    from anthropic import Anthropic
    from anthropic.types import Message

    api = Anthropic(max_retries=0).messages
    history: list[Any] = [{"role": "user", "content": QUESTION}]
    tools: list[Any] = [{"name": "weather", "input_schema": SCHEMA}]
    tokens = 0
    while True:
        reply: Message
        if stream:
            with api.stream(model=MODEL, max_tokens=99, system=SYSTEM, messages=history, tools=tools) as s:
                reply = s.get_final_message()
        else:
            reply = api.create(model=MODEL, max_tokens=99, system=SYSTEM, messages=history, tools=tools)
        assert reply.stop_reason
        tokens += reply.usage.input_tokens + reply.usage.output_tokens
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": weather(block.input["city"])}
            for block in reply.content
            if block.type == "tool_use"
        ]
        if not results:
            return "".join(block.text for block in reply.content if block.type == "text"), tokens
        history += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]


def gemini(stream: bool) -> tuple[str, int]:
    from google.genai import Client, types

    client = Client()
    declaration = types.FunctionDeclaration(name="weather", parameters_json_schema=SCHEMA)
    config = types.GenerateContentConfig(
        system_instruction=SYSTEM, tools=[types.Tool(function_declarations=[declaration])]
    )
    session = client.chats.create(model=MODEL, config=config)
    message: Any = QUESTION
    tokens = 0
    while True:
        chunks = list(session.send_message_stream(message)) if stream else [session.send_message(message)]
        usage = chunks[-1].usage_metadata
        assert usage and usage.total_token_count
        tokens += usage.total_token_count
        message = [
            types.Part.from_function_response(name="weather", response={"output": weather((call.args or {})["city"])})
            for chunk in chunks
            for call in chunk.function_calls or []
        ]
        if not message:
            return "".join(chunk.text or "" for chunk in chunks), tokens


def main() -> None:
    clients: dict[str, Callable[[bool], tuple[str, int]]] = {f.__name__: f for f in (chat, responses, messages, gemini)}
    for line in sys.stdin:
        job = json.loads(line)
        os.environ.update(variable.split("=", 1) for variable in job["env"])
        try:
            reply, tokens = clients[job["protocol"]](job["stream"])
            print(json.dumps({"reply": reply, "tokens": tokens}), flush=True)
        except Exception as error:  # noqa: BLE001 - each library has errors of its own
            print(json.dumps({"error": repr(error)}), flush=True)


if __name__ == "__main__":
    main()
