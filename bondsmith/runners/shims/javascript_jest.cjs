// A reporter for jest.
const { write, record } = require("./report.cjs");
const { list } = require("./files.cjs");
const narrowing = require("./jest_files.cjs");

module.exports = class {
  onRunStart() {
    write("start");
  }

  onTestResult(_, { testFilePath: file, testResults: tests, testExecError, failureMessage }) {
    const { isListing } = narrowing;
    const add = isListing ? list : record;
    if (testExecError && !/must contain at least one test/.test(testExecError.message)) {
      add(file, [], "broken", failureMessage);
    }
    for (const { ancestorTitles, title, status: reported, failing, failureMessages } of tests) {
      const status = isListing && reported === "pending" ? "passed" : reported; // jest shows no mark on a test that it left out
      const outcome = status === "failed" || (status === "passed" && !failing) ? status : "skipped";
      add(file, [...ancestorTitles, title], outcome, failureMessages.join("\n"));
    }
  }

  onRunComplete() {
    write("end");
  }
};
