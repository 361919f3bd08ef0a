"""`cargo test`."""

import re
from collections.abc import Iterable, Iterator

from bondsmith.facts.results import TestResult
from bondsmith.runners.languages.rust import crates
from bondsmith.runners.languages.rust.runner import RustRunner
from bondsmith.runners.proposal import Proposal, RepoFiles
from bondsmith.runners.reports.cargo_output import read_output
from bondsmith.runners.reports.cases import Case
from bondsmith.runners.reports.junit import is_xml, read_junit
from bondsmith.runners.script import Script
from bondsmith.runners.tree import Tree

_NO_DOCTESTS = re.compile(r"--(lib|tests?|all-targets|bins?)\b|nextest")


class CargoTest(RustRunner):
    name = "cargo"
    command = r"(\bcargo|\$\(CARGO\))( \+\S+)? (test|t|nextest)\b"
    config_paths = ("nextest.toml",)

    @classmethod
    def detect(cls, repo: RepoFiles) -> Iterator[Proposal]:
        return (crates.propose(cls.name, repo, folder) for folder in crates.roots(repo))

    def _runs_doctests(self) -> bool:
        return not _NO_DOCTESTS.search(self.gate.run)

    def _prepare(self, script: Script) -> None:
        super()._prepare(script)
        script.export("BONDSMITH_ONLY", " ".join(script.only))
        if not self.gate.writes_report:
            script.intercept("cargo")

    def _results(self, report: bytes, tree: Tree) -> Iterable[TestResult]:
        cases = [_from_nextest(case, tree) for case in read_junit(report)] if is_xml(report) else read_output(report)
        return self._matched(cases, tree)


def _from_nextest(case: Case, tree: Tree) -> Case:
    return Case(f"/{crates.target_root(case.group, tree)}", case.titles[-1:], case.outcome, case.output)


RUNNER = CargoTest
