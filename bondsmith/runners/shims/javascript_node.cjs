// A reporter for node:test. Its JUnit reporter names no files, and counts an empty file as a test that passed.
const { resolve } = require("path");
const { fileURLToPath } = require("url");
const { write, showCanaries } = require("./report.cjs");
const { begin, record, end } = require("./node_files.cjs");

begin(); // node reads from a reporter only after it has started a file

const pathOf = (file = "") => (file.startsWith("file:") ? fileURLToPath(file) : file);

function report({ name, nesting, skip, todo, details, ...data }, passed, titles, printed) {
  const [file, error] = [pathOf(data.file), details?.error];
  const output = error?.cause?.stack || error?.message;
  if (nesting === 0 && resolve(name) === file) {
    if (!passed) record(file, [], "broken", printed.get(file) || output);
  } else if (details?.type !== "suite") {
    const skipped = (skip ?? false) !== false || (todo ?? false) !== false;
    record(file, titles, skipped ? "skipped" : passed ? "passed" : "failed", output);
  } else if (!passed && error?.failureType === "testCodeFailure") {
    record(file, [], "broken", output);
  }
}

module.exports = async function* (events) {
  const [titles, printed] = [[], new Map()];
  if (process.execArgv.includes("--test")) showCanaries();
  write("start");
  for await (const { type, data } of events) {
    if (type === "test:stderr") {
      const file = resolve(pathOf(data.file));
      printed.set(file, ((printed.get(file) || "") + data.message).slice(0, 4000));
    } else if (type === "test:start") {
      titles.splice(data.nesting, Infinity, data.name);
    } else if (type === "test:pass" || type === "test:fail") {
      report(data, type === "test:pass", [...titles.slice(0, data.nesting), data.name], printed);
    }
  }
  write("end");
  await end();
};
