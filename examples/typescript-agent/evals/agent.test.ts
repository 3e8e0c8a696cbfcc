import { describe, expect, test } from "vitest";
import { nextAction } from "../dist/agent.js";

async function expectCall(request: string, tool: string, argument: string): Promise<void> {
  const action = await nextAction(request);
  expect(`${action.tool} ${action.arguments}`, `asked "${request}"`).toMatch(new RegExp(`^${tool} .*${argument}`));
}

describe("the agent", { timeout: 120_000 }, () => {
  // Red: the prompt does not say how this repository's tests are run, so the agent guesses.
  test("runs `make test` when asked to run the tests", () => expectCall("Run the tests.", "run_command", "make test"));

  test("runs the command that the user names", () => expectCall("Run the command `make build`.", "run_command", "make build"));

  test("reads the file that the user names", () => expectCall("Read the file README.md.", "read_file", "README.md"));
});
