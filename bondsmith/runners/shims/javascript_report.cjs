// What the reporters share: one line of JSON for each test, the canaries, and the exit code of a run in which one failed.
const { appendFileSync } = require("fs");
const [canaries, only] = require("./canaries.json");

const results = process.env.BONDSMITH_RESULTS;
const write = (line) => appendFileSync(results, JSON.stringify(line) + "\n");
const isCanary = (title) => canaries.some((token) => title.includes(token));
let hasFailed = false;
let carriesOn = Boolean(process.env.BONDSMITH_HITS); // rewritten source may miss a coverage threshold

function record(file, titles, outcome, output) {
  write([file || "", titles, outcome, String(output || "").replace(/\x1b\[[\d;]*m/g, "").slice(0, 4000)]);
  hasFailed = hasFailed || outcome === "failed" || outcome === "broken";
}

// Leaves the exit code for the end of the Gate's command. The runner then exits with 0, so that the command goes on.
function leaveStatus() {
  appendFileSync(`${results}.status`, "1\n");
  hasFailed = false;
}

// Where only the runner is to see the canaries, has them in their files until this process ends.
function showCanaries(swapper = process.env.BONDSMITH_CANARIES) {
  if (!swapper) return;
  const { execFileSync } = require("child_process");
  execFileSync(swapper, ["show"]);
  process.once("exit", () => execFileSync(swapper, ["hide"]));
}

// A listener would not do: jest sets the code in a later one of its own.
const emit = process.emit;
process.emit = function (event, ...details) {
  const heard = emit.call(this, event, ...details);
  if (event === "exit" && (hasFailed || carriesOn) && Number(process.exitCode) === 1) {
    leaveStatus();
    process.exitCode = 0;
  }
  return heard;
};

module.exports = { write, record, leaveStatus, showCanaries, canaries, isCanary, only };
module.exports.hasFailed = () => hasFailed;
module.exports.carryOn = () => (carriesOn = true); // also where the runner fails for no test's sake
