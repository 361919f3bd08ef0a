// A reporter for vitest.
const { appendFileSync } = require("fs");
const { write, record } = require("./report.cjs");

const errorsOf = (task) => (task.result?.errors || []).map((error) => error.stack || error.message).join("\n");

function report(file, task, titles, inherited) {
  const output = errorsOf(task) || inherited;
  if (task.tasks) {
    task.tasks.forEach((inner) => report(file, inner, [...titles, inner.name], output));
  } else if (task.result?.state === "pass") {
    record(file, titles, task.fails ? "skipped" : "passed");
  } else {
    // The tests under a hook that threw are marked as skipped, though nobody skipped them.
    const failed = task.result?.state === "fail" || (inherited && task.mode !== "todo");
    record(file, titles, failed ? "failed" : "skipped", output);
  }
}

module.exports = class {
  onInit(vitest) {
    // In a browser, each failure would leave a picture among the tests.
    for (const { config } of vitest.projects || []) if (config.browser) config.browser.screenshotFailures = false;
    require("./vitest_files.cjs")(vitest);
    write("start");
  }

  // How rewritten source says a word in a browser.
  onUserConsoleLog({ content }) {
    const hits = process.env.BONDSMITH_HITS;
    if (hits) for (const [, line] of content.matchAll(/^BONDSMITH_HITS (.*)/gm)) appendFileSync(hits, `${line}\n`);
  }

  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }

  // What versions before 3 call instead; version 3 calls both.
  onFinished(files = []) {
    if (this.finished) return;
    this.finished = true;
    for (const file of files) {
      const errors = errorsOf(file);
      if (errors && !file.tasks.length && !/No test suite found/.test(errors)) record(file.filepath, [], "broken", errors);
      report(file.filepath, file, [], "");
    }
    write("end");
  }
};
