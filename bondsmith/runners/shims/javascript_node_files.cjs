// Has `node --test` run some files, list the others, or run some last. It starts a process for each file, and offers no
// way to choose among them: so a file that is left out gets a process that does nothing.
const { ChildProcess, spawnSync } = require("child_process");
const { resolve } = require("path");
const selection = require("./files.cjs");
const report = require("./report.cjs");

const { BONDSMITH_RUNNER: runner, BONDSMITH_LATE: isSecondStart, NODE_OPTIONS: inherited } = process.env;
const options = `${process.execArgv.join(" ")} ${inherited}`;
const isOutermost = runner === "node";
const hasProcesses = process.execArgv.includes("--test") && !/test-isolation[= ]none/.test(options);
// A second start would split the coverage, or write over a report.
const canMove = !process.env.BONDSMITH_OWN_REPORT && !/test-coverage|config-file|test-reporter-destination[= ](?!std(out|err))/.test(options);
const [started, listed] = [[], new Set()];
let hasWritten; // where files stay in their order, a changed one could reach the others by the disk

function treatment(file) {
  if (!selection.files) return !canMove || selection.isApart(file) === Boolean(isSecondStart) ? "run" : "omit";
  return selection.isChosen(file) ? "run" : selection.mustLoadToList(file) ? "list" : "omit";
}

function interceptProcesses() {
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (given) {
    if (!given.envPairs.includes("NODE_TEST_CONTEXT=child-v8")) return spawn.call(this, given);
    const [program, ...args] = given.args;
    const file = resolve(args[args.length - 1]);
    if (selection.files && !started.length) selection.notePart();
    const how = treatment(file);
    started.push(file);
    if (how === "list") listed.add(file);
    if (how === "list") given.args = [program, "--require", `${__dirname}/lister.cjs`, ...args];
    if (how === "omit") Object.assign(given, { file: "/bin/sh", args: ["sh", "-c", ":"] });
    return spawn.call(this, given);
  };
}

function startAgain() {
  const env = { ...process.env, BONDSMITH_RUNNER: runner, BONDSMITH_LATE: "1" };
  const { status } = spawnSync(process.execPath, [...process.execArgv, ...process.argv.slice(1)], { env, stdio: "inherit" });
  if (status !== 0) process.exitCode = status || 1;
}

exports.begin = () => {
  delete process.env.BONDSMITH_RUNNER; // a run that a test starts is left alone
  delete process.env.BONDSMITH_LATE;
  if (isOutermost && hasProcesses && (selection.files || selection.apart)) interceptProcesses();
  const reports = Array.from(options.matchAll(/destination[= ](\S+)/g), (found) => found[1]);
  if (isOutermost && selection.apart?.length && !canMove) hasWritten = require("./disk.cjs").watch(reports);
};

// A test that is only listed fails, before its body.
exports.record = (file, titles, outcome, output) => {
  if (!listed.size || selection.isChosen(file)) return report.record(file, titles, outcome, output);
  selection.list(file, titles, outcome === "failed" ? "passed" : outcome);
};

exports.end = async () => {
  if (listed.size && !report.hasFailed()) process.exitCode = 0;
  if (!isOutermost || isSecondStart || !selection.apart) return;
  const setsUp = options.split(/[ =]/).some((word) => word && !word.startsWith("-") && selection.isApart(word));
  if (!started.length || setsUp || hasWritten?.()) selection.note("shared");
  if (!canMove) return selection.noteApart();
  await selection.runInTurn(started, String, (files) => selection.isApart(files[0]) && startAgain());
};
