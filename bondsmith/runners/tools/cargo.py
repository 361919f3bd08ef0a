"""`cargo test` and `cargo nextest run`. They are one runner, since a Gate often needs the first for its doctests."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain

from bondsmith.facts.results import TestResult
from bondsmith.runners.languages.rust import crates
from bondsmith.runners.languages.rust.parts import parts_for
from bondsmith.runners.languages.rust.runner import RustRunner
from bondsmith.runners.languages.rust.targets import Targets
from bondsmith.runners.proposal import Proposal, RepoFiles
from bondsmith.runners.reports.cargo_output import has_results, read_output
from bondsmith.runners.reports.cases import Case, each_run, json_in
from bondsmith.runners.reports.junit import is_xml, read_junit
from bondsmith.runners.reports.nextest_output import is_nextest, read_nextest
from bondsmith.runners.script import Script
from bondsmith.runners.tree import Tree

_NO_DOCTESTS = re.compile(r"--(lib|tests?|all-targets|bins?)\b|nextest")
_PROCESS_FOR_EACH_TEST = re.compile(r" nextest (run|r)\b| --doc\b")
_RUNS_NO_TEST = re.compile(r"cargo (build|check|clippy|doc|fetch|fmt)\b")
_FILES = "files: "  # begins the report of a narrowed run


class CargoTest(RustRunner):
    name = "cargo"
    command = r"(\bcargo|\$\(CARGO\))( (--color|--config|-Z|-C) \S+| [+-]\S+)* (test|t|nextest)\b"
    config_paths = ("nextest.toml",)
    narrows = True

    @classmethod
    def detect(cls, repo: RepoFiles) -> Iterator[Proposal]:
        return (crates.propose(cls.name, repo, folder) for folder in crates.roots(repo))

    def _runs_doctests(self) -> bool:
        return " --doc" in self.gate.run or not _NO_DOCTESTS.search(self.gate.run)

    def _never_runs_doctests(self) -> bool:
        return self._all_tests_are_started_as(_NO_DOCTESTS)

    def _starts_a_process_for_each_test(self) -> bool:
        return self._all_tests_are_started_as(_PROCESS_FOR_EACH_TEST)

    def _all_tests_are_started_as(self, pattern: re.Pattern[str]) -> bool:
        """Whether the command is only calls of cargo, and those that may run tests have this in them."""
        calls = [each.strip() for each in re.split(r"[;&|\n`(]+", self.gate.run) if each.strip()]
        tests = (each for each in calls if not _RUNS_NO_TEST.match(each))
        return all(re.match(self.command, each) and pattern.search(each) for each in tests)

    def _prepare(self, script: Script) -> None:
        super()._prepare(script)
        script.export("BONDSMITH_ONLY", " ".join(script.only))
        files, apart = script.selection.files, script.selection.apart
        if apart is not None:
            script.write("apart", "some" if apart else "")
        if files is not None:
            _narrow(script, files)
        if not self.gate.writes_report or files is not None or apart is not None:
            script.intercept("cargo")

    def _results(self, report: bytes, tree: Tree) -> Iterable[TestResult]:
        if is_xml(report):
            return self._matched(_in_targets(read_junit(report), tree), tree)
        runs = [run.decode(errors="replace") for run in each_run(report)]
        asked = json_in(runs[0].removeprefix(_FILES)) if runs and runs[0].startswith(_FILES) else None
        if not isinstance(asked, list):
            return self._printed(runs, tree)
        runs = [run for run in runs if not run.startswith(_FILES)]
        # A filter is a part of a name, and so may fit other tests too. And nextest reports all others as skipped.
        results, files = self._printed(runs, tree) if runs else (), set(map(str, asked))
        return (each for each in results if each.file in files or not (each.name and each.file.endswith(".rs")))

    def _printed(self, runs: Sequence[str], tree: Tree) -> Iterable[TestResult]:
        by_nextest = [case for run in runs if is_nextest(run) for case in read_nextest(run)]
        others = "\n".join(run for run in runs if not is_nextest(run))
        by_cargo = read_output(others) if has_results(others) or not any(map(is_nextest, runs)) else []
        return self._matched(chain(_in_targets(by_nextest, tree), by_cargo), tree)


def _narrow(script: Script, files: Sequence[str]) -> None:
    targets = Targets(script.tree)
    if (parts := parts_for(files, targets)) is None:
        return
    lines = []
    for part in parts:
        how = "alone" if part.can_be_built_alone else "with-all"
        words = [part.package, part.kind, part.name, how, *(["-"] if part.filters is None else part.filters)]
        if not all(re.fullmatch(r"[\w:./-]+", word) for word in words):
            return
        lines.append(" ".join(words) + "\n")
    script.write("targets", "".join(lines))
    script.write("files", f'"start"\n{_FILES}{json.dumps(files)}\n"end"\n')
    if all(target.has_harness for target in targets.all):
        script.write("all-take-filters", "")
    script.carry("cargo_part.sh")


def _in_targets(cases: Iterable[Case], tree: Tree) -> Iterator[Case]:
    """Gives each of nextest's cases the first file of its target."""
    root = cache(partial(crates.target_root, tree=tree))
    return (Case(f"/{root(case.group)}", case.titles[-1:], case.outcome, case.output) for case in cases)


RUNNER = CargoTest
