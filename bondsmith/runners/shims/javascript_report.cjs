// What the reporters share: one line of JSON for each test.
const { appendFileSync } = require("fs");

const results = process.env.BONDSMITH_RESULTS;
const write = (line) => appendFileSync(results, JSON.stringify(line) + "\n");
const record = (file, titles, outcome, output) =>
  write([file || "", titles, outcome, String(output || "").replace(/\x1b\[[\d;]*m/g, "").slice(0, 4000)]);

module.exports = { write, record };
