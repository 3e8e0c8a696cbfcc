// A Vitest reporter that tells promptopt of each test as it starts and ends.
import { appendFileSync } from "node:fs";
import { relative, sep } from "node:path";
import process from "node:process";

const report = process.env.PROMPTOPT_REPORT;
const emit = (event) => appendFileSync(report, JSON.stringify(event) + "\n");
const describe = (errors = []) => errors.map((e) => `${e.name ?? "Error"}: ${e.message}`).join("\n");

function identify(test) {
  const file = relative(process.cwd(), test.module.moduleId).replaceAll(sep, "/");
  const titles = [];
  for (let node = test; node.type !== "module"; node = node.parent) titles.unshift(node.name);
  return { id: [file, ...titles].join(" > "), file, titles, description: titles.join(" ") };
}

// judge says whether the behaviour was right at the first try, whatever the test expected.
function judge(test) {
  const { state, errors = [], note } = test.result();
  const message = describe(errors);
  if (state === "skipped") {
    for (let node = test.parent; node; node = node.parent) {
      if (node.errors().length) return { outcome: "error", message: describe(node.errors()) };
    }
    return { outcome: "skip", message: note };
  }
  if (test.options.fails) {
    if (message.includes("Expect test to fail")) return { outcome: "pass" };
    return { outcome: "fail", message: message || "The test still fails, as its `fails` mark expects." };
  }
  const retried = test.diagnostic()?.retryCount > 0;
  return { outcome: state === "passed" && !retried ? "pass" : "fail", message };
}

export default class Reporter {
  logs = new Map();

  onUserConsoleLog({ taskId, content }) {
    this.logs.set(taskId, (this.logs.get(taskId) ?? "") + content);
  }

  // A test that blocks its worker may never be reported as started.
  onTestModuleCollected(module) {
    for (const test of module.children.allTests()) emit(identify(test));
  }

  onTestCaseReady(test) {
    emit({ ...identify(test), running: true });
  }

  onTestCaseResult(test) {
    if (test.result().state === "skipped") emit({ ...identify(test), running: false });
    else emit({ ...identify(test), ...judge(test), seconds: (test.diagnostic()?.duration ?? 0) / 1000 });
  }

  // Only now is it known whether a test was skipped because a hook failed, and all that it printed.
  onTestRunEnd(modules, unhandled) {
    for (const module of modules) {
      if (module.errors().length) emit({ outcome: "error", message: describe(module.errors()) });
      for (const test of module.children.allTests()) {
        const { state, errors = [] } = test.result();
        const output = [...errors.map((e) => e.diff), this.logs.get(test.id)].filter(Boolean).join("\n");
        emit({ ...identify(test), ...(state === "skipped" && judge(test)), output });
      }
    }
    if (unhandled.length) emit({ outcome: "error", message: describe(unhandled) });
  }
}
