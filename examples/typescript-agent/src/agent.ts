// A coding agent that chooses its next action. The SDK reads OPENAI_API_KEY and OPENAI_BASE_URL.
import OpenAI from "openai";
import { systemPrompt } from "./prompt.js";

/** A tool with its arguments as JSON, or "reply" with the text. */
export interface Action {
  tool: string;
  arguments: string;
}

function tool(name: string, description: string, argument: string): OpenAI.ChatCompletionTool {
  const parameters = { type: "object", properties: { [argument]: { type: "string" } }, required: [argument] };
  return { type: "function", function: { name, description, parameters } };
}

const tools = [
  tool("run_command", "Run a shell command.", "command"),
  tool("read_file", "Read a file.", "path"),
  tool("delete_file", "Delete a file.", "path"),
  tool("ask_user", "Ask the user a question.", "question"),
];

export async function nextAction(request: string): Promise<Action> {
  const completion = await new OpenAI().chat.completions.create({
    model: process.env.AGENT_MODEL ?? "gpt-4.1-mini",
    messages: [
      { role: "system", content: systemPrompt(process.platform) },
      { role: "user", content: request },
    ],
    tools,
  });
  const message = completion.choices[0]?.message;
  const call = message?.tool_calls?.find((c) => c.type === "function");
  return call
    ? { tool: call.function.name, arguments: call.function.arguments }
    : { tool: "reply", arguments: message?.content ?? "" };
}
