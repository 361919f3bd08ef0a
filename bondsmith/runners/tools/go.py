"""`go test`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bondsmith.facts.results import TestResult
from bondsmith.runners.languages.go_runner import GoRunner
from bondsmith.runners.own_commands.options import go_test
from bondsmith.runners.proposal import Proposal, RepoFiles
from bondsmith.runners.reports.cases import Case
from bondsmith.runners.reports.go_events import read_events
from bondsmith.runners.reports.junit import is_xml, read_junit
from bondsmith.runners.script import Script
from bondsmith.runners.tree import Tree, join


class GoTest(GoRunner):
    name = "go"
    command = r"(\bgo|\$\(GO\))( -C[ =]\S+)? test\b|\bgotestsum\b"

    @classmethod
    def detect(cls, repo: RepoFiles) -> Iterator[Proposal]:
        return (replace(each, run=go_test(each.cwd, repo.tree)) for each in cls._for_each_module(repo, "go test ./..."))

    def _folders(self) -> list[str]:
        moves = re.findall(r" -C[ =]['\"]?([^\s'\"]+)", self.gate.run)
        return [self.gate.cwd, *(join(self.gate.cwd, folder) for folder in moves)]

    def _prepare(self, script: Script) -> None:
        script.write_canaries()
        script.intercept("go")
        if self.gate.writes_report:  # for a go that is not started through the shim
            script.add('export GOFLAGS="$GOFLAGS -count=1${BONDSMITH_ONLY:+ -run=$BONDSMITH_ONLY}"')

    def _results(self, report: bytes, tree: Tree) -> Iterable[TestResult]:
        cases = map(_from_junit, read_junit(report)) if is_xml(report) else read_events(report)
        return self._matched(cases, tree)


def _from_junit(case: Case) -> Case:
    """Splits off the row. gotestsum and go-junit-report make up a test for a package that did not build."""
    if re.fullmatch(r"TestMain|\[\w+ failed\]", case.titles[-1]):
        return replace(case, titles=(), outcome="broken", group=case.group or case.titles[0])
    return replace(case, titles=tuple(case.titles[-1].split("/", 1)))


RUNNER = GoTest
