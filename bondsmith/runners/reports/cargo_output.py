"""What `cargo test` prints. Stable cargo has no other report."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from bondsmith.facts.results import Outcome
from bondsmith.runners.port import UnusableReport
from bondsmith.runners.reports.cases import CUT_SHORT, Case, json_in

DOCTESTS = "doctests"
_TARGET = re.compile(r"^ +(?:Running (?:unittests )?(.+) \((.+)\)|Doc-tests \S+)$", re.M)
_MESSAGE = re.compile(r'^\{"reason":.*\n?', re.M)
_RESULT = re.compile(r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (.*)")
_PLAIN_PASS = re.compile(r"test (\S+) \.\.\. ok")  # as most lines are, and quicker to find
_VERDICT = re.compile(r"(ok|FAILED)$|^(ignored)")
_SUMMARY = re.compile(r"test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed")
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_NOT_COMPILED = "error: could not compile"
_CRASHED = re.compile(r"process didn't exit successfully|^error: test failed", re.M)


@dataclass
class _Run:
    """One run of a test program, from `running N tests` to its summary."""

    outcomes: dict[str, Outcome] = field(default_factory=dict)
    output: dict[str, list[str]] = field(default_factory=dict)
    waiting: str = ""  # a test whose verdict was pushed onto a later line
    explaining: str | None = None  # after the results, the failed test whose output this is

    def note(self, line: str) -> None:
        if self.explaining is None and (found := _PLAIN_PASS.fullmatch(line)):
            self.outcomes[found[1]], self.waiting = "passed", ""
        elif line == "failures:":
            self.explaining = ""
        elif self.explaining is not None:
            self.explaining = found[1] if (found := re.fullmatch(r"---- (.+) stdout ----", line)) else self.explaining
            self.output.setdefault(self.explaining, []).append(line)
        else:
            self.waiting, rest = found.groups() if (found := _RESULT.match(line)) else (self.waiting, line)
            if self.waiting and (verdict := _VERDICT.search(rest)):
                self.outcomes[self.waiting], self.waiting = _OUTCOMES[verdict[1] or verdict[2]], ""

    def check(self, passed: int, failed: int) -> None:
        seen = list(self.outcomes.values())
        if (seen.count("passed"), seen.count("failed")) != (passed, failed):
            raise UnusableReport(
                "cargo's lines for each test do not add up to its summary: let no test print such lines"
            )


def has_results(output: str) -> bool:
    return bool(_TARGET.search(output)) or _NOT_COMPILED in output


def read_output(output: str) -> Iterable[Case]:
    """Lists the tests. Each one's file is the root of its target, DOCTESTS, or the file of a compile error."""
    roots = dict(filter(None, map(_artifact, _MESSAGE.findall(output))))
    built, *targets = _TARGET.split(_MESSAGE.sub("", output))
    if not targets:
        return _compile_errors(built)
    sections = zip(targets[::3], targets[1::3], targets[2::3], strict=True)
    return (
        case
        for file, program, printed in sections
        for case in _cases(roots.get(posixpath.basename(program), file) if file else DOCTESTS, printed)
    )


def _artifact(line: str) -> tuple[str, str] | None:
    match line.startswith('{"reason":"compiler-artifact"') and json_in(line):
        case {"executable": str(program), "target": {"src_path": str(root)}}:
            return posixpath.basename(program), root
    return None


def _compile_errors(printed: str) -> list[Case]:
    if _NOT_COMPILED not in printed:
        raise UnusableReport("cargo ran no test and had no compile error: see the Gate's output for why")
    errors = [each for each in re.split(r"^(?=error|warning)", printed, flags=re.M) if each.startswith("error")]
    places = (found[1] for error in errors if (found := re.search(r"--> (.+?):\d+:\d+", error)))
    return [Case(file, (), "broken", "".join(errors)) for file in dict.fromkeys(places) or [""]]


def _cases(target: str, printed: str) -> Iterator[Case]:
    run: _Run | None = None
    for line in printed.split("\n"):
        if not run:
            run = _Run() if re.fullmatch(r"running \d+ tests?", line) else None
        elif summary := _SUMMARY.match(line):
            run.check(int(summary[1]), int(summary[2]))
            yield from _finished(target, run)
            run = None
        else:
            run.note(line)
    if run:
        yield from _crashed(target, run, printed)


def _finished(target: str, run: _Run) -> Iterator[Case]:
    return (
        Case(target, (name,), outcome, "\n".join(run.output[name][1:]).strip() if name in run.output else "")
        for name, outcome in run.outcomes.items()
    )


def _crashed(target: str, run: _Run, printed: str) -> Iterator[Case]:
    """Yields the tests of a target that an abort or stack overflow ended. After an exit with 0, it is cut short."""
    if not _CRASHED.search(printed):
        raise UnusableReport(CUT_SHORT)
    yield from _finished(target, run)
    overflow = re.search(r"thread '(.+?)'.* has overflowed its stack", printed)
    yield Case(target, (overflow[1],), "failed", printed) if overflow else Case(target, (), "broken", printed)
