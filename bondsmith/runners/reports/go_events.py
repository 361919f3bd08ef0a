"""The events of `go test -json`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from bondsmith.facts.results import Outcome
from bondsmith.runners.port import UnusableReport
from bondsmith.runners.reports.cases import CUT_SHORT, Case, json_in, whole_lines

_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_DID_NOT_BUILD = re.compile(rb"FAIL\s+(\S+) \[(build|setup) failed\]")  # before Go 1.24, this is all that is said


@dataclass
class _Package:
    ended: Outcome | None = None
    failed_build: str = ""
    outcomes: dict[str, Outcome | None] = field(default_factory=dict)
    output: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def note(self, action: str, test: str, output: str) -> None:
        if output and not output.startswith("=== "):
            self.output[test].append(output)
        if not test:
            self.ended = _OUTCOMES.get(action, self.ended)
        elif (action == "run" or action in _OUTCOMES) and self.outcomes.get(test) != "failed":
            self.outcomes[test] = _OUTCOMES.get(action)
            if action == "pass":
                self.output.pop(test, None)

    def cases(self, name: str, build_output: str) -> Iterator[Case]:
        """Yields its tests. One that began and never ended has crashed, and so failed."""
        for test, outcome in self.outcomes.items():
            if not test.startswith("Benchmark"):
                output = "" if outcome == "passed" else "".join(self.output[test])
                yield Case("", tuple(test.split("/", 1)), outcome or "failed", output, name)
        if self.ended == "failed" and not self.outcomes:
            yield Case("", (), "broken", build_output + "".join(self.output[""]), name)


def read_events(report: bytes) -> Iterator[Case]:
    """Yields the tests, each with its package as its group."""
    packages: dict[str, _Package] = defaultdict(_Package)
    builds: dict[str, list[str]] = defaultdict(list)
    for event in map(_event, whole_lines(report)):
        if name := event.get("Package"):
            package = packages[name]
            package.note(event.get("Action", ""), event.get("Test", ""), event.get("Output", ""))
            package.failed_build = event.get("FailedBuild", "")
        elif "ImportPath" in event:
            builds[event["ImportPath"]].append(event.get("Output", ""))
    if not packages:
        raise UnusableReport("`go test` reported on no package: see the Gate's output for why")
    if not all(package.ended for package in packages.values()):
        raise UnusableReport(CUT_SHORT)
    return (case for name, each in packages.items() for case in each.cases(name, "".join(builds[each.failed_build])))


def _event(line: bytes) -> dict[str, str]:
    if isinstance(event := json_in(line), dict):
        event.pop("Elapsed", None)  # the only field that Go does not write as a string
        for value in event.values():
            if type(value) is not str:
                return {key: value for key, value in event.items() if isinstance(value, str)}
        return event
    if found := _DID_NOT_BUILD.match(line):
        return {"Package": found[1].decode(errors="replace"), "Action": "fail", "Output": line.decode(errors="replace")}
    return {}
