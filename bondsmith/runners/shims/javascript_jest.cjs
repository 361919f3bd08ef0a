// A reporter for jest.
const { write, record } = require("./report.cjs");

module.exports = class {
  onRunStart() {
    write("start");
  }

  onTestResult(_, { testFilePath: file, testResults: tests, testExecError, failureMessage }) {
    if (testExecError && !/must contain at least one test/.test(testExecError.message)) {
      record(file, [], "broken", failureMessage);
    }
    for (const { ancestorTitles, title, status, failing, failureMessages } of tests) {
      const outcome = status === "failed" || (status === "passed" && !failing) ? status : "skipped";
      record(file, [...ancestorTitles, title], outcome, failureMessages.join("\n"));
    }
  }

  onRunComplete() {
    write("end");
  }
};
