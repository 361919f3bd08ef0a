"""Any other runner that writes JUnit XML. Its canary and its test paths come from the config."""

from collections.abc import Iterable

from bondsmith.config.repo import ANY_JUNIT
from bondsmith.facts.results import SEPARATOR, TestResult
from bondsmith.runners.port import Canary, Runner
from bondsmith.runners.reports.cases import Case, numbered
from bondsmith.runners.reports.junit import read_junit
from bondsmith.runners.syntax import appended
from bondsmith.runners.tree import Tree


class AnyJunit(Runner):
    name = ANY_JUNIT
    test_paths = ("tests/", "test/", "spec/")

    def canary(self, like: TestResult, token: str, tree: Tree) -> Canary | None:
        if not (template := self.tests.canary):
            return None
        file, text = (template.file or like.file).replace("{name}", token), template.text.replace("{name}", token)
        if file in tree:
            return Canary(file, appended(tree.read(file) or b"", text))
        return Canary(file, text.encode()) if template.file else None

    def _results(self, report: bytes, tree: Tree) -> Iterable[TestResult]:
        return numbered(self._result(case, tree) for case in read_junit(report))

    def _result(self, case: Case, tree: Tree) -> TestResult:
        by_group = tree.find(case.group, self.gate.cwd)
        name, _, row = case.titles[-1].partition("[") if case.titles[-1].endswith("]") else (case.titles[-1], "", "")
        titles = filter(None, ["" if by_group else case.group, name or case.titles[-1]])
        file = tree.find(case.file, self.gate.cwd) or by_group
        return case.result(file, SEPARATOR.join(titles), row[:-1])


RUNNER = AnyJunit
