// Has jest run some files, list the others, or run some last. It steps in once jest has chosen, sharded and sorted them.
const Module = require("module");
const selection = require("./files.cjs");
const memory = require("./memory.cjs");

const FOR_EVERY_TEST = ["setupFiles", "setupFilesAfterEnv", "snapshotSerializers", "testEnvironment", "globalSetup"];
const pathOf = (test) => test.path;
let sorted; // all the tests. Where jest-runner is given any other list, the project has a runner or an order of its own.

function patchSequencer(prototype) {
  const { sort } = prototype;
  prototype.sort = function () {
    sorted = sort.apply(this, arguments);
    if (selection.apart && !sorted.length) selection.noteApart();
    return sorted;
  };
}

function patchRunner(prototype) {
  const { runTests } = prototype;
  prototype.runTests = function (tests, ...rest) {
    const run = (some) => runTests.call(this, some, ...rest);
    if (tests !== sorted || !this._globalConfig) return run(tests);
    return selection.files ? runPart(this, tests, run) : runApart(this, tests, run);
  };
}

async function runPart(runner, tests, run) {
  selection.notePart();
  const chosen = tests.filter(({ path }) => selection.isChosen(path));
  const toList = tests.filter(({ path }) => !selection.isChosen(path) && selection.mustLoadToList(path));
  if (chosen.length) await run(chosen);
  runner._globalConfig = { ...runner._globalConfig, testNamePattern: "(?!)" };
  exports.isListing = true;
  if (toList.length) await run(toList);
}

async function runApart(runner, tests, run) {
  const configs = [runner._globalConfig, ...new Set(tests.map(({ context }) => context.config))];
  const setUp = configs.flatMap((config) => FOR_EVERY_TEST.flatMap((key) => config[key] || []));
  if (setUp.some(selection.isApart)) return run(tests);
  const isRigged = memory.watchAssertions();
  process.env.BONDSMITH_JEST = process.pid; // for its workers
  const caches = configs.flatMap((config) => [config.cacheDirectory, config.coverageDirectory]);
  await selection.runInTurn(tests, pathOf, run, { caches, watchMore: memory.watchNode });
  if (isRigged()) selection.note("shared");
}

exports.inRunner = () => {
  if (!selection.files && !selection.apart) return;
  const { load } = Module.prototype;
  Module.prototype.load = function (file) {
    const loaded = load.apply(this, arguments);
    if (file.endsWith("/@jest/test-sequencer/build/index.js")) patchSequencer(this.exports.default.prototype);
    if (file.endsWith("/jest-runner/build/index.js")) patchRunner((this.exports.default || this.exports).prototype);
    return loaded;
  };
};

// A worker may be killed once it has sent its last result, so it looks before each.
exports.inWorker = () => {
  const { parentPort } = require("worker_threads");
  const [channel, name] = parentPort ? [parentPort, "postMessage"] : [process, "send"];
  const [send, isRigged] = [channel[name], memory.watchAssertions()];
  channel[name] = function () {
    if (isRigged()) selection.note("shared");
    return send.apply(this, arguments);
  };
};
