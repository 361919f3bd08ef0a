"""`cargo test` and `cargo nextest run`. They are one runner, since a Gate often needs the first for its doctests."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain

from bondsmith.facts.results import TestResult
from bondsmith.runners.languages.rust import crates
from bondsmith.runners.languages.rust.runner import RustRunner
from bondsmith.runners.proposal import Proposal, RepoFiles
from bondsmith.runners.reports.cargo_output import has_results, read_output
from bondsmith.runners.reports.cases import Case, each_run
from bondsmith.runners.reports.junit import is_xml, read_junit
from bondsmith.runners.reports.nextest_output import is_nextest, read_nextest
from bondsmith.runners.script import Script
from bondsmith.runners.tree import Tree

_NO_DOCTESTS = re.compile(r"--(lib|tests?|all-targets|bins?)\b|nextest")


class CargoTest(RustRunner):
    name = "cargo"
    command = r"(\bcargo|\$\(CARGO\))( (--color|--config|-Z|-C) \S+| [+-]\S+)* (test|t|nextest)\b"
    config_paths = ("nextest.toml",)

    @classmethod
    def detect(cls, repo: RepoFiles) -> Iterator[Proposal]:
        return (crates.propose(cls.name, repo, folder) for folder in crates.roots(repo))

    def _runs_doctests(self) -> bool:
        return " --doc" in self.gate.run or not _NO_DOCTESTS.search(self.gate.run)

    def _prepare(self, script: Script) -> None:
        super()._prepare(script)
        script.export("BONDSMITH_ONLY", " ".join(script.only))
        if not self.gate.writes_report:
            script.intercept("cargo")

    def _results(self, report: bytes, tree: Tree) -> Iterable[TestResult]:
        if is_xml(report):
            return self._matched(_in_targets(read_junit(report), tree), tree)
        runs = [run.decode(errors="replace") for run in each_run(report)]
        by_nextest = [case for run in runs if is_nextest(run) for case in read_nextest(run)]
        others = "\n".join(run for run in runs if not is_nextest(run))
        by_cargo = read_output(others) if has_results(others) or not any(map(is_nextest, runs)) else []
        return self._matched(chain(_in_targets(by_nextest, tree), by_cargo), tree)


def _in_targets(cases: Iterable[Case], tree: Tree) -> Iterator[Case]:
    """Gives each of nextest's cases the first file of its target."""
    root = cache(partial(crates.target_root, tree=tree))
    return (Case(f"/{root(case.group)}", case.titles[-1:], case.outcome, case.output) for case in cases)


RUNNER = CargoTest
