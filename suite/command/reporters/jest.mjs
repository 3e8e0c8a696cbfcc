// A Jest reporter that tells promptopt of each test as it starts and ends.
import { appendFileSync } from "node:fs";
import { relative, sep } from "node:path";
import process from "node:process";

const report = process.env.PROMPTOPT_REPORT;
const emit = (event) => appendFileSync(report, JSON.stringify(event) + "\n");

function identify({ path }, test) {
  const file = relative(process.cwd(), path).replaceAll(sep, "/");
  const titles = [...test.ancestorTitles, test.title];
  return { id: [file, ...titles].join(" > "), file, titles, description: titles.join(" ") };
}

// judge says whether the behaviour was right at the first try, whatever the test expected.
function judge({ status, failing, invocations, failureMessages, retryReasons = [] }) {
  const message = [...retryReasons, ...failureMessages].join("\n").replace(/^\s+at .*\n?/gm, "");
  if (status !== "passed" && status !== "failed") return { outcome: "skip" };
  if (message.includes("Failing test passed even though it was supposed to fail")) return { outcome: "pass" };
  if (failing) return { outcome: "fail", message: message || "The test still fails, as its `failing` mark expects." };
  return { outcome: status === "passed" && !(invocations > 1) ? "pass" : "fail", message };
}

export default class Reporter {
  onTestCaseStart(file, test) {
    emit({ ...identify(file, test), running: true });
  }

  onTestCaseResult(file, test) {
    emit({ ...identify(file, test), ...judge(test), seconds: (test.duration ?? 0) / 1000 });
  }

  // Jest keeps what was printed by file, not by test.
  onTestFileResult(file, { testExecError, failureMessage, testResults, console: printed = [] }) {
    if (testExecError) emit({ outcome: "error", message: failureMessage ?? testExecError.message });
    const output = printed.map((entry) => entry.message).join("\n");
    for (const test of testResults) {
      const result = judge(test);
      emit({ ...identify(file, test), ...result, ...(result.outcome !== "skip" && { output }) });
    }
  }
}
