// A Vitest reporter that tells promptopt of each test as it starts and ends.
import { appendFileSync, readFileSync } from "node:fs";
import { relative, sep } from "node:path";
import process from "node:process";

const report = process.env.PROMPTOPT_REPORT;
const emit = (event) => appendFileSync(report, JSON.stringify(event) + "\n");
const describe = (errors = []) => errors.map((e) => `${e.name ?? "Error"}: ${e.message}`).join("\n");

const fileOf = ({ moduleId }) => relative(process.cwd(), moduleId).replaceAll(sep, "/");
const groupOf = (module) => JSON.stringify([module.project.name, fileOf(module)]);
const identities = new Map();
// The tests that were set to be skipped before any ran.
const marked = new Set();

function identify(test) {
  if (!identities.has(test.id)) identifyAll(test.module);
  return identities.get(test.id);
}

// A title cannot pick one of several namesakes, so in a file that has any, Vitest's own ids do.
function identifyAll(module) {
  const [file, group, counts] = [fileOf(module), groupOf(module), new Map()];
  const traits = [{ kind: "project", text: module.project.name }];
  const tests = [...module.children.allTests()];
  for (const test of tests) {
    const titles = [];
    for (let node = test; node.type !== "module"; node = node.parent) titles.unshift(node.name);
    const id = [file, ...titles].join(" > ");
    counts.set(id, (counts.get(id) ?? 0) + 1);
    const key = `${group}${id}#${counts.get(id)}`;
    identities.set(test.id, { id, key, label: test.id, file, titles, group, traits, description: titles.join(" ") });
  }
  if (counts.size < tests.length) for (const test of tests) identities.get(test.id).place = test.id;
}

// judge says whether the behaviour was right at the first try, whatever the test expected.
function judge(test) {
  const { state, errors = [], note } = test.result();
  const message = describe(errors);
  if (state === "skipped") {
    for (let node = test.parent; node; node = node.parent) {
      if (node.errors().length) return { outcome: "error", message: describe(node.errors()) };
    }
    return { outcome: "skip", marked: marked.has(test.id), message: note };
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

  // Vitest 2 calls none of the methods that tell of a test.
  onInit({ version }) {
    if (parseInt(version) < 3) emit({ outcome: "error", message: `promptopt needs Vitest 3 or later, and this is ${version}; upgrade it, or use \`runner: command\` with its JUnit reporter` });
  }

  // The command line picks files and titles. This leaves out their other projects and namesakes.
  onTestRunStart(specifications) {
    const selection = JSON.parse(readFileSync(process.env.PROMPTOPT_SELECTION, "utf8"));
    for (const specification of selection ? specifications : []) {
      const wanted = selection.filter((test) => test.group === groupOf(specification));
      if (wanted.every((test) => test.place)) specification.testIds = wanted.map((test) => test.place);
    }
  }

  onUserConsoleLog({ taskId, content }) {
    this.logs.set(taskId, (this.logs.get(taskId) ?? "") + content);
  }

  // A test that blocks its worker may never be reported as started.
  onTestModuleCollected(module) {
    for (const test of module.children.allTests()) {
      if (["skip", "todo"].includes(test.options.mode)) marked.add(test.id);
      emit(identify(test));
    }
  }

  onTestCaseReady(test) {
    emit({ ...identify(test), running: true });
  }

  onTestCaseResult(test) {
    globalThis[Symbol.for("promptopt")]?.log({ ended: test.id });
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
