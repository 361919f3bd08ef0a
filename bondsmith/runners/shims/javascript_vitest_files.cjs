// Has vitest run some files, list the others, or run some last. A `spec` is one file of one project.
const { resolve } = require("path");
const selection = require("./files.cjs");

// Before version 3 it is an array.
const fileOf = (spec) => spec.moduleId || spec[1];
const configOf = (spec) => (spec.project || spec[0]).config;
const poolOf = (spec) => spec.pool || spec[2]?.pool || (/\.(test|spec)-d\./.test(fileOf(spec)) ? "typescript" : configOf(spec).pool);
const isOfTypes = (spec) => poolOf(spec) === "typescript"; // one run of the compiler answers for all of these

// Calls `run` in place of the pool's `runTests`. Vitest makes the pool only as it starts to run files.
function interceptPool(vitest, run) {
  let pool;
  Object.defineProperty(vitest, "pool", {
    configurable: true,
    get: () => pool,
    set(made) {
      pool = made && { ...made, runTests: (specs, ...rest) => run(made, specs, rest) };
    },
  });
}

function runPart(vitest) {
  const { runFiles } = vitest;
  let toList = [];
  vitest.config.passWithNoTests = true;
  vitest.runFiles = function (specs, ...rest) {
    selection.notePart();
    const checksTypes = selection.lists || specs.some((spec) => isOfTypes(spec) && selection.isChosen(fileOf(spec)));
    const isRun = (spec) => (isOfTypes(spec) ? checksTypes : selection.isChosen(fileOf(spec)));
    toList = specs.filter((spec) => !isRun(spec) && selection.mustLoadToList(fileOf(spec), { showsInReports: false }));
    return runFiles.call(this, specs.filter(isRun), ...rest);
  };
  interceptPool(vitest, async (pool, specs, rest) => {
    try {
      if (specs.length) await pool.runTests(specs, ...rest);
      if (toList.length && pool.collectTests) await pool.collectTests(toList, ...rest); // since version 2
    } catch (error) {
      toList.forEach((spec) => selection.list(fileOf(spec), [], "broken"));
      throw error;
    }
    new Set(toList.map(fileOf)).forEach((path) => listFile(vitest.state, path));
  });
}

// Takes the file out of vitest's state too, so that no reporter shows it.
function listFile(state, path) {
  const files = state.getFiles([path]);
  if (!files.length || files.some((file) => file.result?.errors?.length)) selection.list(path, [], "broken");
  files.forEach((file) => listTask(path, file, []));
  state.filesMap.delete(path);
}

function listTask(path, task, titles) {
  if (task.tasks) task.tasks.forEach((inner) => listTask(path, inner, [...titles, inner.name]));
  else selection.list(path, titles, /skip|todo/.test(task.mode) || task.fails ? "skipped" : "passed");
}

function runApart(vitest) {
  interceptPool(vitest, (pool, specs, rest) => {
    const run = (some) => pool.runTests(some, ...rest);
    if (!specs.every((spec) => canBeKeptApart(spec, vitest.config))) return run(specs);
    const hasFailed = () => vitest.state.getFiles().some((file) => file.result?.state === "fail");
    const caches = [resolve(vitest.config.root, vitest.config.coverage?.reportsDirectory || "coverage")];
    return selection.runInTurn(specs, fileOf, run, { caches, hasFailed });
  });
}

// Whether it gets a process or thread of its own, and no changed file sets that up.
function canBeKeptApart(spec, rootConfig) {
  const pool = poolOf(spec);
  if (isOfTypes(spec)) return !selection.apart.length || selection.isApart(fileOf(spec));
  return [rootConfig, configOf(spec)].every(({ isolate, poolOptions, poolMatchGlobs, browser, setupFiles, globalSetup }) => {
    const { isolate: isolatesPool, singleFork, singleThread } = poolOptions?.[pool] || {};
    const shares = isolate === false || isolatesPool === false || singleFork || singleThread || browser?.enabled;
    const isKnown = /^(forks|threads)$/.test(pool) && !poolMatchGlobs?.length;
    return isKnown && !shares && ![setupFiles || [], globalSetup || []].flat().some(selection.isApart);
  });
}

// The pool takes a shard from the files that it is given, and would take another from fewer.
module.exports = (vitest) => {
  if (vitest.config.shard || !vitest.runFiles) return;
  if (selection.files) runPart(vitest);
  else if (selection.apart) runApart(vitest);
};
