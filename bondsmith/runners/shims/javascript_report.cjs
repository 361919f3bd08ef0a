// What the reporters share: one line of JSON for each test, and the exit code of a run in which one failed.
const { appendFileSync } = require("fs");

const results = process.env.BONDSMITH_RESULTS;
const write = (line) => appendFileSync(results, JSON.stringify(line) + "\n");
let hasFailed = false;

function record(file, titles, outcome, output) {
  write([file || "", titles, outcome, String(output || "").replace(/\x1b\[[\d;]*m/g, "").slice(0, 4000)]);
  hasFailed = hasFailed || outcome === "failed" || outcome === "broken";
}

// Leaves the exit code for the end of the Gate's command, and exits with 0 so that the command goes on.
// A listener would not do: jest sets the code in a later one of its own.
const emit = process.emit;
process.emit = function (event, ...details) {
  const heard = emit.call(this, event, ...details);
  if (event === "exit" && hasFailed && Number(process.exitCode) === 1) {
    appendFileSync(`${results}.status`, "1\n");
    process.exitCode = 0;
  }
  return heard;
};

module.exports = { write, record };
