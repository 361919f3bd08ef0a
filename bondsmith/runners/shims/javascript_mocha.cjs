// Loaded by every node of a Gate. It waits for mocha's own module, so it does not matter what starts mocha, with which
// reporter, or where its options come from.
const Module = require("module");
const { resolve } = require("path");

const { BONDSMITH_RUNNER: runner, BONDSMITH_MOCHA: parent, BONDSMITH_OWN_REPORT: ownReport } = process.env;
const isOutermost = runner === "mocha";
const EXIT_MILLISECONDS = 500;
let current; // the run that is reported. One that its tests start is left alone.

if (isOutermost || Number(parent) === process.ppid) {
  const { load } = Module.prototype;
  Module.prototype.load = function (file) {
    const loaded = load.apply(this, arguments);
    if (/\/lib\/mocha\.c?js$/.test(file) && this.exports.Runner) patch(this.exports.prototype);
    if (/\/buffered-worker-pool\.c?js$/.test(file) && isOutermost) require("./mocha_files.cjs").patchPool(this.exports.BufferedWorkerPool.prototype);
    return loaded;
  };
  if (/\/_?mocha(\.js)?$/.test(process.argv[1] || "")) process.argv = process.argv.filter((word) => !/^(-w|--watch)$/.test(word));
}

function patch(prototype) {
  const report = require("./report.cjs");
  const selection = require("./files.cjs");
  const { ui, loadFiles, loadFilesAsync, run } = prototype;
  const interfaces = new WeakMap();

  function runOf(mocha) {
    if (!current && (isOutermost || mocha.isWorker)) current = new Run(mocha, interfaces.get(mocha), report);
    return current && current.mocha === mocha ? current : undefined;
  }

  prototype.ui = function (name) {
    interfaces.set(this, name);
    return ui.apply(this, arguments);
  };

  prototype.loadFiles = function (done) {
    const ours = runOf(this);
    if (!ours) return loadFiles.call(this, done);
    const load = (files) => {
      for (const broken of ours.eachFile(files)) {
        try {
          loadFiles.call(this);
        } catch (error) {
          broken(error);
        }
      }
    };
    load(ours.plan.filesToLoad(this.files, load));
    if (done) done();
  };

  if (loadFilesAsync) {
    prototype.loadFilesAsync = async function (options) {
      const ours = runOf(this);
      if (!ours || !this.files.length) return loadFilesAsync.call(this, options);
      const load = async (files) => {
        for (const broken of ours.eachFile(files)) await loadFilesAsync.call(this, options).catch(broken);
      };
      const first = ours.plan.filesToLoad(this.files, load);
      await load(first);
      if (!first.length) this._lazyLoadFiles = this.loadAsync = true; // or mocha would load them itself
    };
  }

  prototype.run = function (done = () => {}) {
    const ours = runOf(this);
    if (!ours) return run.call(this, done);
    const Reporter = this._reporter;
    this._reporter = function (runner, options) {
      ours.mocha._reporter = Reporter;
      ours.watch(runner);
      return new Reporter(runner, options);
    };
    return run.call(this, (failures) => {
      done(ours.finish(failures));
      // A hook that did not run may be what closes a server that its file has opened.
      if (!this.isWorker && (report.only || selection.files)) setTimeout(process.exit, EXIT_MILLISECONDS).unref();
    });
  };
}

class Run {
  constructor(mocha, ui, report) {
    Object.assign(this, { mocha, ui, report, outcomes: new Map(), failedHooks: [], failures: 0, isBroken: false });
    delete process.env.BONDSMITH_RUNNER;
    if (!mocha.isWorker) process.env.BONDSMITH_MOCHA = process.pid; // for the workers of --parallel
    if (!mocha.isWorker) report.showCanaries();
    if (!mocha.isWorker) require("./files.cjs").noteSharedUnlessTold();
    this.plan = require("./mocha_files.cjs").planOf(this);
    report.write("start");
  }

  // Gives mocha one file at a time, since it gives up at the first that throws. Yields what to do if that one does.
  *eachFile(some) {
    const { mocha } = this;
    const { files, suite: root } = mocha;
    for (const file of some) {
      const [suites, tests] = [root.suites.length, root.tests.length];
      mocha.files = [file];
      yield (error) => {
        if (ownReport && !this.hasStarted) throw error; // that report would have no sign of it
        this.broken(resolve(file), error);
        root.tests.length = tests;
        if (root.suites.splice(suites).length) {
          // The interface still takes itself to be inside the suite that threw.
          root.removeAllListeners("pre-require").removeAllListeners("require");
          mocha.ui(this.ui);
        }
      };
    }
    mocha.files = files;
  }

  broken(file, error) {
    this.isBroken = true;
    this.report.record(file, [], "broken", describe(error));
  }

  watch(runner) {
    runner.on("fail", (runnable, error) => {
      this.failures++;
      if (runnable.type !== "test" && runnable.type !== "hook") this.broken(runnable.file, error);
    });
    this.hasStarted = true;
    this.isParallel = Boolean(runner.isParallelMode && runner.isParallelMode());
    if (!this.isParallel) this.select(runner);
    this.plan.watch(runner);
    if (this.isParallel) return; // each worker reports its own tests
    runner.on("pass", (test) => this.note(test, "passed"));
    runner.on("pending", (test) => this.note(test, "skipped"));
    runner.on("fail", (runnable, error) => {
      if (runnable.type === "test") this.note(runnable, "failed", error);
      if (runnable.type === "hook") this.hookFailed(runnable, error);
    });
  }

  // Turns bail off, and has the canaries run whatever --grep or `.only` selects.
  select(runner) {
    const { options, suite: root } = this.mocha;
    const { grep, invert } = options;
    const { isCanary, only } = this.report;
    const isChosen = (title) => !grep || grep.test(title) !== Boolean(invert);
    this.isSelected = (title) => isCanary(title) || (!only && isChosen(title));
    if (grep || only) Object.assign(options, { grep: { test: this.isSelected }, invert: false });
    const canaries = root.tests.filter((test) => isCanary(test.title));
    runner.on("start", () => root.tests.push(...canaries.filter((test) => !root.tests.includes(test))));
    this.turnBailOff();
  }

  turnBailOff(suite = this.mocha.suite) {
    suite.bail(false).suites.forEach((inner) => this.turnBailOff(inner));
  }

  // The suites of the qunit interface are not around their tests in the source.
  titlesOf(test) {
    return this.ui === "qunit" ? [test.title] : titlesOf(test);
  }

  // A test that has passed may still fail: by a leak, a second `done`, or an error that it left behind.
  note(test, outcome, error) {
    const known = this.outcomes.get(firstTry(test));
    if (!known || known.outcome !== "failed") this.outcomes.set(firstTry(test), { outcome, error });
  }

  // Mocha counts a hook as a test of its own. Here its failure is that of the tests that it is for.
  hookFailed(hook, error) {
    const last = [...this.outcomes.keys()].pop();
    if (last && hook.title.startsWith('"after')) this.note(last, "failed", error);
    this.failedHooks.push({ hook, error });
  }

  // Returns what mocha is to exit with. Failed tests are left out of that, so that the Gate's command goes on.
  finish(failures) {
    const { report, outcomes } = this;
    for (const { hook, error } of this.failedHooks) {
      hook.parent.eachTest((test) => {
        if (outcomes.has(firstTry(test)) || !this.isSelected(test.fullTitle())) return;
        this.note(test, test.isPending() ? "skipped" : "failed", error);
      });
      if (![...outcomes.values()].some(({ outcome }) => outcome === "failed")) this.broken(hook.file, error);
    }
    for (const [test, { outcome, error }] of outcomes) {
      report.record(test.file, this.titlesOf(test), outcome, error && describe(error));
    }
    this.plan.finish();
    report.write("end");
    current = undefined;
    if (this.isBroken || (this.failures && !this.mocha.isWorker)) report.leaveStatus();
    return this.mocha.isWorker ? failures : Math.max(failures - this.failures, 0);
  }
}

const firstTry = (test) => (test.retriedTest && test.retriedTest()) || test;
const titlesOf = (each) => (each.parent ? [...titlesOf(each.parent), each.title] : []);

function describe(error) {
  const { message = "", stack = String(error) } = Object(error);
  return String(stack).includes(message) ? stack : `${message}\n${stack}`;
}
