"""What `cargo nextest run` prints: a line for each test, a summary, and only then what the tests printed.

Its JUnit file has no ignored tests and lies where the repo's config says, and its JSON is experimental.
"""

import re
import textwrap
from collections.abc import Iterator

from bondsmith.facts.results import Outcome
from bondsmith.runners.port import UnusableReport
from bondsmith.runners.reports.cases import CUT_SHORT, Case

_STATUS = re.compile(r"^(?=.{12,13} \[) *([A-Z][A-Z\d +/-]*) \[[ \d.s]*\] (?:\([^)]*\) )?(\S+) +(\S.*)$", re.M)
_SUMMARY = re.compile(r"^ +Summary \[.*\] (\d{1,9})(/\d+)? tests? run: (\d{1,9}) passed.*$", re.M)
_NOT_A_RESULT = re.compile(r"START|SETUP|RETRY|DELAY")
_PASSED = re.compile(r"(PASS|(?<!\+ )LEAK|SLOW)$")
_ENDED_EARLY = "The test ended its process with 0 before it had finished.\n"


def is_nextest(printed: str) -> bool:
    """Whether nextest began to run tests, and was not started by one that `cargo test` ran."""
    found = re.search(r"^ +(Starting \d+ tests? across|Running .*\(.*\)$|Doc-tests )", printed, re.M)
    return bool(found and found[1].startswith("Starting"))


def read_nextest(printed: str) -> Iterator[Case]:
    """Yields the tests of one run, each with the id of its program as its group."""
    if not (summary := _SUMMARY.search(printed)) or summary[2]:
        raise UnusableReport(CUT_SHORT)
    lines = _STATUS.findall(printed, 0, summary.start())
    outcomes = {(program, name): _outcome(word) for word, program, name in lines if not _NOT_A_RESULT.match(word)}
    ran = [outcome for outcome in outcomes.values() if outcome != "skipped"]
    if (len(ran), ran.count("passed")) != (int(summary[1]), int(summary[3])):
        raise UnusableReport("nextest's lines for each test do not add up to its summary: have it write JUnit XML")
    parts = _STATUS.split(printed[summary.end() :])
    outputs = dict(zip(zip(parts[2::4], parts[3::4], strict=True), parts[4::4], strict=True))
    for (program, name), outcome in outcomes.items():
        output = textwrap.dedent(outputs.get((program, name), "")).strip()
        if outcome == "passed" and "running 1 test" in output and "test result: " not in output:
            outcome, output = "failed", _ENDED_EARLY + output  # nextest goes by the exit code alone
        yield Case("", (name,), outcome, output if outcome == "failed" else "", program)


def _outcome(word: str) -> Outcome:
    return "skipped" if word == "SKIP" else "passed" if _PASSED.search(word) else "failed"
