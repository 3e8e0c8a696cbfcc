// A Jest reporter that tells promptopt of each test as it starts and ends.
import { createHash } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";
import { isAbsolute, relative, sep } from "node:path";
import process from "node:process";

const report = process.env.PROMPTOPT_REPORT;
const emit = (event) => appendFileSync(report, JSON.stringify(event) + "\n");

const selection = JSON.parse(readFileSync(process.env.PROMPTOPT_SELECTION, "utf8")) ?? [];
const local = (path) => relative(process.cwd(), path).replaceAll(sep, "/");

// A project without a name is known by its settings, since Jest's id for it differs from copy to copy.
function projectOf(config) {
  if (config.displayName) return config.displayName.name;
  const names = ["rootDir", "globals", "testEnvironment", "testEnvironmentOptions", "setupFiles", "setupFilesAfterEnv", "moduleNameMapper", "transform"];
  const settings = JSON.stringify(names.map((name) => config[name]), (_, v) => (typeof v === "string" && isAbsolute(v) ? local(v) : v));
  return createHash("sha256").update(settings).digest("hex").slice(0, 6);
}

function identify({ path, context }, test) {
  const [file, project] = [local(path), projectOf(context.config)];
  const titles = [...test.ancestorTitles, test.title];
  const [id, group] = [[file, ...titles].join(" > "), JSON.stringify([project, file])];
  const traits = [{ kind: "project", text: project }];
  return { id, key: `${group}${id}#1`, label: `${path} ${titles.join(" ")}`, file, titles, group, traits, project: context.config.displayName?.name, description: titles.join(" ") };
}

// While a file runs, nothing tells which of its namesakes an event is about.
// They run together, and get their results when the file ends.
function stream(file, test, event) {
  const identity = identify(file, test);
  const namesakes = selection.filter((t) => t.key && t.name === identity.id && t.group === identity.group);
  for (const { key } of namesakes) emit({ ...identity, key, running: event.running ?? false });
  if (!selection.some((t) => t.key && t.name === identity.id)) emit({ ...identity, ...event });
}

// judge says whether the behaviour was right at the first try, whatever the test expected.
function judge({ status, failing, invocations, failureMessages, retryReasons = [] }) {
  const message = [...retryReasons, ...failureMessages].join("\n").replace(/^\s+at .*\n?/gm, "");
  if (status !== "passed" && status !== "failed") return { outcome: "skip", marked: true };
  if (message.includes("Failing test passed even though it was supposed to fail")) return { outcome: "pass" };
  if (failing) return { outcome: "fail", message: message || "The test still fails, as its `failing` mark expects." };
  return { outcome: status === "passed" && !(invocations > 1) ? "pass" : "fail", message };
}

export default class Reporter {
  onTestCaseStart(file, test) {
    stream(file, test, { running: true });
  }

  onTestCaseResult(file, test) {
    globalThis[Symbol.for("promptopt")]?.log({ ended: identify(file, test).label });
    stream(file, test, judge(test));
  }

  // Jest keeps what was printed by file, not by test.
  onTestFileResult(file, { testExecError, failureMessage, testResults, console: printed = [] }) {
    if (testExecError) emit({ outcome: "error", message: failureMessage ?? testExecError.message });
    const output = printed.map((entry) => entry.message).join("\n");
    const counts = new Map();
    for (const test of testResults) {
      const [identity, result] = [identify(file, test), judge(test)];
      counts.set(identity.id, (counts.get(identity.id) ?? 0) + 1);
      const key = `${identity.group}${identity.id}#${counts.get(identity.id)}`;
      emit({ ...identity, key, ...result, seconds: (test.duration ?? 0) / 1000, ...(result.outcome !== "skip" && { output }) });
    }
  }
}
