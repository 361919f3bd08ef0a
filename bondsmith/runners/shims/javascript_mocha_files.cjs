// Has mocha run the tests of some files and list the others, or load some files only when all other tests have run.
const { resolve } = require("path");
const selection = require("./files.cjs");
const memory = require("./memory.cjs");
const disk = require("./disk.cjs");

const rootHooks = (root) => ["_beforeAll", "_beforeEach", "_afterEach", "_afterAll"].flatMap((kind) => root[kind]).length;

// A run as the command has it.
class Whole {
  constructor(run) {
    this.run = run;
  }

  // Returns those to load now. `load` loads others later.
  filesToLoad(files, load) {
    return files;
  }

  watch(runner) {}

  finish() {}
}

// A run of some files. All are loaded, in their order, since any may set up the others.
class Part extends Whole {
  // A chosen file that sets something for every test has a say in them all, so they all run.
  filesToLoad(files) {
    const { suite: root, isWorker } = this.run.mocha;
    const sharedState = () => JSON.stringify([rootHooks(root), process.env, memory.globalNames()]);
    let before = sharedState();
    root.on("post-require", (_, file) => {
      const now = sharedState();
      if (!isWorker && selection.isChosen(file) && now !== before) this.reachesAll = true;
      before = now;
    });
    return files;
  }

  watch(runner) {
    const { mocha } = this.run;
    if (this.reachesAll) return;
    if (!mocha.isWorker) selection.notePart();
    if (!this.run.isParallel) runner.on("start", () => this.prune(mocha.suite));
    else if (!selection.lists) mocha.files = mocha.files.filter(selection.isChosen);
  }

  prune(suite) {
    const isChosen = (test) => !test.file || selection.isChosen(test.file) || this.run.report.isCanary(test.title);
    for (const test of suite.tests.filter((test) => !isChosen(test) && this.run.isSelected(test.fullTitle()))) {
      selection.list(test.file, this.run.titlesOf(test), test.isPending() ? "skipped" : "passed");
    }
    suite.tests = suite.tests.filter(isChosen);
    suite.suites.forEach((inner) => this.prune(inner));
  }
}

// A run of all files, in which the changed ones are loaded last, between the same root hooks as the others.
class Apart extends Whole {
  filesToLoad(files, load) {
    const { isWorker, options } = this.run.mocha;
    if (isWorker || options.delay || this.load) return files;
    Object.assign(this, { load, late: files.filter(selection.isApart) });
    if (this.late.length) selection.note("moved");
    return files.filter((file) => !this.late.includes(file));
  }

  watch(runner) {
    const { suite: root, isWorker } = this.run.mocha;
    this.isRigged = memory.watchAssertions();
    if (isWorker || this.run.isParallel) return;
    if (!this.load) return selection.note("shared");
    selection.noteApart();
    const { runSuite, hook } = runner;
    runner.runSuite = async (suite, done) => {
      runner.runSuite = runSuite;
      this.hasState = await memory.watchAll();
      if (!this.late.length) return void runner.runSuite(root, done);
      this.hasOnly = root.hasOnly();
      if (!runner.grepTotal(root)) return void this.loadLate().then(() => runner.runSuite(root, () => this.lookForLeaks(done)));
      runner.hook = (name, next) => {
        if (name !== "afterAll" || runner.suite !== root) return hook.call(runner, name, next);
        runner.hook = hook;
        this.runLate(runner, () => this.lookForLeaks(() => runner.hook(name, next)));
      };
      runner.runSuite(root, done);
    };
  }

  async loadLate() {
    const { suite: root } = this.run.mocha;
    const hooks = rootHooks(root);
    if (this.run.failures || this.isRigged() || this.late.some((file) => resolve(file) in require.cache)) selection.note("shared");
    this.noteState();
    this.isRigged = this.hasState = undefined;
    this.watches = [await memory.watchAll(), disk.watch()];
    await this.load(this.late);
    this.run.turnBailOff();
    // All this would have been so for every other test, even if a hook undoes it.
    this.hasLeaked = this.hasOnly || root.hasOnly() || rootHooks(root) !== hooks || this.watches.some((hasChanged) => hasChanged());
  }

  async runLate(runner, done) {
    const { suite: root } = this.run.mocha;
    const [tests, suites] = [root.tests.length, root.suites.length];
    await this.loadLate();
    const waiting = root.suites.slice(suites);
    const next = (failed) => {
      runner.suite = root;
      if (!waiting.length || failed === root) return done();
      runner.runSuite(waiting.shift(), next);
    };
    runner.runTests(Object.create(root, { tests: { value: root.tests.slice(tests) } }), next);
  }

  lookForLeaks(done) {
    if (this.hasLeaked || this.watches.some((hasChanged) => hasChanged())) selection.note("leaked");
    done();
  }

  finish() {
    if (this.isRigged && this.isRigged()) selection.note("shared");
    this.noteState();
  }

  noteState() {
    if (this.hasState && this.hasState()) selection.note("stateful");
  }
}

// With --parallel, mocha hands all its files to a pool of workers at once.
exports.patchPool = (prototype) => {
  const { run } = prototype;
  const startAll = (some) => Promise.all(some.map((job) => job.start()));
  const jobs = [];
  let all;
  if (!selection.apart) return;
  prototype.run = function (file, ...rest) {
    return new Promise((settle) => {
      // Mocha hears of a changed file only once that has been looked at for leaks, since it may then exit.
      const start = () => {
        const result = run.call(this, file, ...rest);
        const ended = result.catch(() => {});
        settle((selection.isApart(file) ? all : ended).then(() => result));
        return ended;
      };
      jobs.push({ file, start });
      all = all || Promise.resolve().then(() => selection.runInTurn(jobs, (job) => job.file, startAll));
    });
  };
};

exports.planOf = (run) => new (selection.files ? Part : selection.apart ? Apart : Whole)(run);
