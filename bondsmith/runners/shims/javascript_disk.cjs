// Tells whether some tests have left files behind, in the checkout or among the temporary ones.
const { lstatSync, readdirSync } = require("fs");
const { tmpdir } = require("os");
const { resolve } = require("path");

const { BONDSMITH_CHECKOUT: checkout, BONDSMITH_REPORT: report, NODE_V8_COVERAGE: coverage } = process.env;
const OF_TOOLS = /^(\.git|node_modules|\.nyc_output|coverage|.*\.tsbuildinfo)$/;
const TEMPORARY_OF_TOOLS = /^(jest(_\w+)?|(node|v8)-compile-cache.*|tsx-\w+|\.?vitest.*|[\w-]{21})$/; // the last is vitest's too
const TEMPORARY_DEPTH = 3;

function stamps(caches) {
  const found = [];
  function add(folder, depth, isLeftOut) {
    for (const name of attempt(() => readdirSync(folder)) || []) {
      const path = `${folder}/${name}`;
      const stats = !path.startsWith(report) && !caches.includes(path) && attempt(() => lstatSync(path));
      if (!stats || isLeftOut(name, stats)) continue;
      found.push(stats.isDirectory() ? path : `${path} ${stats.size} ${stats.ctimeMs}`);
      if (stats.isDirectory() && depth > 1) add(path, depth - 1, isLeftOut);
    }
  }
  add(checkout, Infinity, (name) => OF_TOOLS.test(name));
  add(tmpdir(), TEMPORARY_DEPTH, (name, stats) => OF_TOOLS.test(name) || TEMPORARY_OF_TOOLS.test(name) || isOfMkdtemp(stats));
  return found.join("\n");
}

// No other test knows the name of such a folder.
const isOfMkdtemp = (stats) => stats.isDirectory() && (stats.mode & 0o777) === 0o700;

function attempt(read) {
  try {
    return read();
  } catch (gone) {
    return undefined;
  }
}

// Returns a function that says whether anything has changed since, outside the runner's own `caches`.
exports.watch = (caches = []) => {
  const folders = [...caches, coverage].filter(Boolean).map((each) => resolve(each));
  const before = stamps(folders);
  return () => stamps(folders) !== before;
};
