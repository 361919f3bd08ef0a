// Loaded by every node of a Gate. In the one that is jest or vitest, it adds to the command line.
const { BONDSMITH_RUNNER: runner, BONDSMITH_ONLY: only, BONDSMITH_OWN_REPORT: ownReport } = process.env;
const entry = {
  jest: /\/(\.bin\/jest|jest(-cli)?\/bin\/jest(\.js)?|bin\/jest|(react-scripts|craco)\/.*scripts\/test\.js)$/,
  vitest: /\/(\.?bin\/vitest|vitest\/vitest\.mjs)$/,
}[runner];

// Neither takes an option twice.
function replace(names, ...added) {
  const pattern = new RegExp(`^(${names})(=|$)`);
  for (let index = process.argv.length - 1; index > 1; index--) {
    const found = pattern.exec(process.argv[index]);
    const hasValue = found && !found[2] && (/bail|-b/.test(found[1]) ? /^\d+$/ : /^[^-]/).test(process.argv[index + 1] || "");
    if (found) process.argv.splice(index, hasValue ? 2 : 1);
  }
  add(...added);
}

function valueOf(names) {
  const found = new RegExp(`\\0(?:${names})[=\\0]([^\\0]*)`).exec(process.argv.join("\0"));
  return found && found[1];
}

function add(...added) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...added);
}

// Vitest has tsc write into vitest's own package, which is the user's, and read-only in a sandbox with no layers.
const buildInfo = process.argv.indexOf("--tsBuildInfoFile") + 1;
if (buildInfo && /\/node_modules\/vitest\//.test(process.argv[buildInfo])) {
  process.argv[buildInfo] = `${require("os").tmpdir()}/vitest-${process.pid}.tsbuildinfo`;
}

const jest = Number(process.env.BONDSMITH_JEST);
const isWorker = jest === process.ppid ? process.send && /\/jest-worker\//.test(process.argv[1]) : jest === process.pid;
if (isWorker) require("./jest_files.cjs").inWorker();

if (entry && entry.test(process.argv[1] || "")) {
  delete process.env.BONDSMITH_RUNNER; // a run that a test starts is left alone
  require("./report.cjs").showCanaries(); // loaded now, since jest's own packages put back the `process.emit` that they found
  const selection = require("./files.cjs");
  selection.noteSharedUnlessTold();
  if (runner === "jest") require("./jest_files.cjs").inRunner();
  // A hook that does not run may be what closes a server that its file has opened.
  if (runner === "jest" && (only || selection.lists) && !process.argv.includes("--forceExit")) add("--forceExit");
  const option = runner === "jest" ? "--reporters" : "--reporter";
  if (!ownReport) add(`${option}=default`, `${option}=${__dirname}/reporter.cjs`);
  else if (runner === "vitest" && valueOf(option)) add(`${option}=${__dirname}/reporter.cjs`); // for what else it does
  replace("--bail|-b", "--bail=0");
  const own = valueOf("-t|--testNamePattern");
  const pattern = only || (own && [own, ...require("./report.cjs").canaries].join("|"));
  if (pattern) replace("-t|--testNamePattern", `--testNamePattern=${pattern}`);
  // Every test runs, and once.
  process.argv = process.argv.filter((word) => !/^(--(watch|watchAll|ui|ci|run|onlyChanged|lastCommit)|-o)(=|$)/.test(word));
  if (runner === "vitest") process.argv = process.argv.filter((word, at) => word !== "-w" && !(at === 2 && /^(watch|dev)$/.test(word)));
  replace(runner === "jest" ? "--changedSince" : "--changed");
  add(...(runner === "jest" ? ["--ci", "--watchAll=false"] : ["--run"]));
}
