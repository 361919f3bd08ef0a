// Which test files a run is asked for, and the notes on what it did about that. selection.py has their meaning.
const { appendFileSync, existsSync, readFileSync } = require("fs");
const { parse, relative, resolve } = require("path");
const report = require("./report.cjs");
const { files, lists, apart } = require("./files.json");
const { alike, fixed } = require("./sources.json");

const { BONDSMITH_CHECKOUT: checkout, BONDSMITH_NOTES: notes, BONDSMITH_LISTING: listing } = process.env;
const fixedFiles = new Set(fixed);
const fromRoot = (file) => relative(checkout, resolve(file));
let hasNoted = false;

// The file itself, or the one that it was compiled from. It has to agree with `source_of`, which reads the report.
function sourceOf(file) {
  const path = resolve(file);
  const candidates = alike.filter((each) => parse(each).name === parse(path).name);
  const inside = candidates.filter((each) => path.endsWith(`/${each}`));
  const shared = (each) => new Set(each.split("/").filter((part) => path.split("/").includes(part))).size;
  const [found, weight] = inside.length ? [inside, (each) => each.length] : [candidates, shared];
  return found.reduce((best, each) => (weight(each) > weight(best) ? each : best), found[0]) || fromRoot(file);
}

const isChosen = (file) => !files || files.includes(sourceOf(file));
const isApart = (file) => Boolean(apart) && apart.includes(sourceOf(file));

function note(...words) {
  hasNoted = true;
  if (files || apart) appendFileSync(notes, `${words.join(" ")}\n`);
}

// A start of the runner that no shim could follow must not pass for one that kept files apart.
function noteSharedUnlessTold() {
  if (apart) process.once("exit", () => hasNoted || note("shared"));
}

// What an earlier start of the runner has left may reach the tests of this one.
function noteApart() {
  const followsALeak = existsSync(notes) && readFileSync(notes, "utf8").includes("leaked");
  note(followsALeak ? "shared" : "apart");
}

// Part of a suite may miss a coverage threshold or have no test, and that must not stop the Gate's command.
function notePart() {
  note("part");
  report.carryOn();
  if (lists) appendFileSync(listing, '"start"\n"end"\n');
}

// With no titles it is about a whole file: `passed` if its source says what it holds, and `broken` if that is not known.
function list(file, titles, outcome) {
  if (lists) appendFileSync(listing, `${JSON.stringify([resolve(file), titles, outcome, ""])}\n`);
}

// For a file that is not chosen: lists it by its source if that will do, and otherwise says that it has to be loaded.
// It is not, where that would put its tests in a report that the Gate writes itself.
function mustLoadToList(file, { showsInReports = true } = {}) {
  const isFixed = fixedFiles.has(fromRoot(file));
  if (!isFixed && !(showsInReports && process.env.BONDSMITH_OWN_REPORT)) return lists;
  list(file, [], isFixed ? "passed" : "broken");
  return false;
}

// Calls `run` with the items of untouched files, and then with the others, which can thus not reach them even by the disk.
async function runInTurn(items, fileOf, run, { caches = [], hasFailed = report.hasFailed, watchMore } = {}) {
  const [early, late] = [false, true].map((wanted) => items.filter((each) => isApart(fileOf(each)) === wanted));
  noteApart();
  if (early.length && late.length) note("moved");
  if (early.length) await run(early);
  if (!late.length) return;
  if (hasFailed()) note("shared"); // what comes now could still alter the report
  const watches = [require("./disk.cjs").watch(caches), ...(watchMore ? [watchMore()] : [])];
  await run(late);
  if (watches.some((hasChanged) => hasChanged())) note("leaked");
}

module.exports = {
  ...{ files, lists, apart, isChosen, isApart, list, mustLoadToList, runInTurn },
  ...{ note, noteApart, notePart, noteSharedUnlessTold },
};
