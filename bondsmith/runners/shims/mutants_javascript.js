// Goes at the end of a rewritten file, and says words: see `Source` in mutants/port.py.
// It is a declaration, so that it is there before the file's first line runs, as in a cycle of imports. It is ES5, so
// that no compiler adds helpers to it, and it reaches every global through `globalThis`, since the file may hide one.
/* istanbul ignore next */ /* c8 ignore start */ /* v8 ignore start */ /* node:coverage disable */
function SAY(word, detail) {
  var state = SAY.state || (SAY.state = start());
  if (detail === void 0) detail = state.testFile();
  if (state.last[word] === detail) return;
  state.last[word] = detail;
  var line = word + "\t" + detail.replace(/\s/g, " ") + "\n";
  if (state.said[line]) return;
  state.said[line] = true;
  attempt(function () { state.append(line); });

  function attempt(action) {
    try {
      return action();
    } catch (ignored) {}
  }

  function start() {
    var node = attempt(function () { return outerProcess(globalThis.process); }) || globalThis.process;
    var append = attempt(function () { return appender(node); }) || attempt(fromBrowser);
    return { last: {}, said: {}, testFile: testFile(node), append: append };
  }

  // A page has no files. What it prints goes to the reporter in javascript_vitest.cjs, which writes it.
  function fromBrowser() {
    return globalThis.__vitest_browser__ && globalThis.console.debug.bind(globalThis.console, "BONDSMITH_HITS");
  }

  // Jest gives each test file a copy, whose functions still belong to the outer realm.
  function outerProcess(inner) {
    return inner.cwd.constructor("return process")();
  }

  function testFile(node) {
    var jest = attempt(function () { return globalThis[globalThis.Symbol.for("$$jest-matchers-object")].state.testPath; });
    var own = attempt(function () { return node.env.NODE_TEST_CONTEXT && node.argv[1]; });
    if (jest || !globalThis.__vitest_worker__) return function () { return jest || own || ""; };
    return function () { return (globalThis.__vitest_worker__ || {}).filepath || ""; };
  }

  // Tests replace `fs` and spy on its functions, so this writes from below it where it can.
  function appender(node) {
    var below = attempt(function () { return node.binding("fs"); }) || {};
    var flags = attempt(function () { return node.binding("constants").fs; });
    var mode = flags && flags.O_WRONLY | flags.O_CREAT | flags.O_APPEND;
    var write = below.writeFileUtf8;
    var path = node.env.BONDSMITH_HITS || /(?:^|\0)BONDSMITH_HITS=([^\0]*)/.exec(below.readFileUtf8("/proc/self/environ", 0))[1];
    if (!write && !/^v1[0-8]\./.test(node.version)) {
      var load = node.getBuiltinModule || (typeof require === "function" ? require : node.mainModule.require);
      return load("fs").appendFileSync.bind(null, path);
    }
    return function (line) {
      var mocked = below._mockedBinding; // by mock-fs
      if (mocked) below._mockedBinding = void 0;
      attempt(function () {
        if (write) return write.call(below, path, line, mode, 438);
        var file = below.open(path, mode, 438, void 0, {});
        below.writeString(file, line, null, "utf8", void 0, {});
        below.close(file, void 0, {});
      });
      if (mocked) below._mockedBinding = mocked;
    };
  }
}
