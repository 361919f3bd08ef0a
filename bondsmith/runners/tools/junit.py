"""Any other runner that writes JUnit XML. Its canary and its test paths come from the config."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from bondsmith.config.repo import ANY_JUNIT
from bondsmith.facts.results import SEPARATOR, TestResult
from bondsmith.runners.port import Canary, Runner
from bondsmith.runners.reports.cases import Case, numbered
from bondsmith.runners.reports.junit import read_junit
from bondsmith.runners.syntax import appended
from bondsmith.runners.tree import Tree

# How Maven, Gradle, dotnet and RSpec say that some tests were never started. Their reports have no sign of it.
_NOT_BUILT = re.compile(
    r"^\[ERROR\] Failed to execute goal \S+:(test-?)?[cC]ompile \(|^Execution failed for task '\S*:compile\w*'"
    r"|^.*: error [CF]S\d{4}: .*\[.*proj(::\S+)?\]$|^An error occurred while loading \S+\.$",
    re.M,
)
_COMPILE_ERROR = re.compile(r"^.*\.java:\d+: error: |^e: ", re.M)  # Gradle has these before that
_CLASS_FILES = (".java", ".kt", ".groovy", ".scala", ".cs")


class AnyJunit(Runner):
    name = ANY_JUNIT
    test_paths = ("tests/", "test/", "spec/")
    start_error = r"^((?:PHP )?(?:Fatal|Parse) error: .*)"

    def read(self, report: bytes | None, output: str, tree: Tree, checkout: str = "") -> tuple[TestResult, ...]:
        """Adds a result for tests that did not compile or load, beside those of the modules that did."""
        if not (failure := _NOT_BUILT.search(output)):
            return super().read(report, output, tree, checkout)
        first = _COMPILE_ERROR.search(output, 0, failure.start()) or failure
        errors = output[first.start() :].replace(checkout or "\0", ".")
        others = super().read(report, output, tree, checkout) if report and not report.isspace() else ()
        return (*others, TestResult(file="", name="", outcome="broken", output=errors))

    def canary(self, like: TestResult, token: str, tree: Tree) -> Canary | None:
        if not (template := self.tests.canary):
            return None
        file, text = (template.file or like.file).replace("{name}", token), template.text.replace("{name}", token)
        if file in tree:
            return Canary(file, appended(tree.read(file) or b"", text))
        return Canary(file, text.encode()) if template.file else None

    def _results(self, report: bytes, tree: Tree) -> Iterable[TestResult]:
        return numbered(self._placed(read_junit(report), tree))

    def _placed(self, cases: Iterable[Case], tree: Tree) -> Iterator[TestResult]:
        @cache
        def place(reported: str, group: str) -> tuple[str, str]:
            """Returns the file, and what comes before the title in the name."""
            by_group = tree.find(group, self.gate.cwd)
            file = tree.find(reported, self.gate.cwd) or by_group or self._file_of_class(group, tree)
            return file, group + SEPARATOR if group and not by_group else ""

        for case in cases:
            title, (file, before) = case.titles[-1], place(case.file, case.group)
            name, _, row = title.partition("[") if title.endswith("]") else (title, "", "")
            yield case.result(file, before + (name or title), row[:-1])

    def _file_of_class(self, name: str, tree: Tree) -> str:
        """The one test file that is named after a class such as `com.shop.CartTest$Inner`."""
        path = re.split(r"[$+]", name)[0].replace(".", "/")
        named = [file for suffix in _CLASS_FILES for file in tree.named(path.rpartition("/")[2] + suffix)]
        tests = [file for file in named if self.is_test(file)]
        found = [file for file in tests if f"/{path}." in f"/{file}"] or tests
        return found[0] if len(found) == 1 else ""


RUNNER = AnyJunit
