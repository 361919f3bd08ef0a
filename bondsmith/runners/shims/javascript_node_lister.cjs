// Loaded before a file of node:test whose tests are only to be listed. Each is reported, and none gets past this hook.
const MAX_MILLISECONDS = 20000;

if (process.env.NODE_TEST_CONTEXT && require("worker_threads").isMainThread && !process.env.BONDSMITH_LISTS) {
  process.env.BONDSMITH_LISTS = "1"; // a process that the file forks gets the same options
  require("node:test").beforeEach(() => {
    throw new Error("only listed");
  });
  // It may be a test that closes what the file has opened.
  setTimeout(() => {
    require("./files.cjs").list(process.argv[1], [], "broken");
    process.exit(1);
  }, MAX_MILLISECONDS).unref();
}
