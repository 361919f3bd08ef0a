"""`go test`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bondsmith.facts.edits import SourceTest
from bondsmith.facts.results import TestResult, within
from bondsmith.runners import causes
from bondsmith.runners.languages import go
from bondsmith.runners.port import Canary, Runner
from bondsmith.runners.proposal import Install, Linter, Proposal, RepoFiles
from bondsmith.runners.reports.cases import Case, worst
from bondsmith.runners.reports.go_events import read_events
from bondsmith.runners.reports.junit import is_xml, read_junit
from bondsmith.runners.script import Script
from bondsmith.runners.syntax import appended, field, quoted_words
from bondsmith.runners.tree import Tree, folder_of, join

_TEST = "_test.go"


class GoTest(Runner):
    name = grammar = "go"
    suffixes = (".go",)
    project_files = ("go.mod",)
    command = r"(\bgo|\$\(GO\)) test\b|\bgotestsum\b"
    test_paths = (
        *(f"*{_TEST}", "testdata/", "/test/", "/tests/"),
        *("testutil/", "testutils/", "testhelper/", "testhelpers/"),
    )
    test_sign = rb"(?i)\bfunc\s+(test|fuzz|example)\w*\s*\([^\n)]*\)?\s*\S"
    messages = causes.GO
    dropped_variables = ("GOFLAGS", "GOWORK", "GOCACHEPROG")
    compiles = True
    package_files = ("go.mod", "go.sum", "go.work")

    _imports = staticmethod(go.imports)
    follow = staticmethod(go.followed)

    @classmethod
    def detect(cls, repo: RepoFiles) -> Iterator[Proposal]:
        modules = go.Modules(repo.tree)
        tested = {modules.root(path) for path in repo.tree.under(".", (_TEST,))}
        for folder in repo.projects(["go.mod"]):
            watched = (join(folder, "go.mod"), join(folder, "go.sum"))
            downloads = repo.tree.source(watched[1]) and join(folder, "vendor/modules.txt") not in repo.tree
            install = Install(folder, "go mod download", watched) if downloads else Install()
            yield Proposal(cls.name, "go test ./...", folder, install=install, has_tests=folder in tested)

    @classmethod
    def linters(cls, repo: RepoFiles, folder: str) -> Iterator[Linter]:
        yield "lint", "vet", "go vet ./..."

    def canary(self, like: TestResult, token: str, tree: Tree) -> Canary | None:
        content = tree.source(like.file) if like.file.endswith(_TEST) else b""
        for spec in go.import_specs(content):
            if go.imported(spec) == "testing" and (alias := field(spec, "name") or "testing") != "_":
                kind = "T" if alias == "." else f"{alias}.T"
                test = f'func TestT{token}(t *{kind}) {{\n\tt.Errorf("got 1, want 2")\n}}\n'
                return Canary(like.file, appended(content, test))
        return None

    def _may_import(self, lines: str, path: str, tree: Tree) -> Iterable[str]:
        return go.Modules(tree).code_of(quoted_words(lines))

    def _declared(self, path: str, tree: Tree) -> Iterator[SourceTest]:
        content = tree.source(path) if path.endswith(_TEST) and self.is_test(path) else b""
        root = go.Modules(tree).root(path) if content else None
        ours = "vendor" not in path.split("/") and within(self.gate.cwd, root or ".")
        for name, test in go.tests(content):
            is_run = go.RUN_BY_NAME.match(name)
            if is_run or not (content.count(name.encode()) > 1 or self._used_elsewhere(name, path, tree)):
                yield SourceTest(name, go.body(test), expected=ours)

    def _prepare(self, script: Script) -> None:
        if self.gate.writes_report:
            script.add('export GOFLAGS="$GOFLAGS -count=1${BONDSMITH_ONLY:+ -run=$BONDSMITH_ONLY}"')
        else:
            script.intercept("go")

    def _results(self, report: bytes, tree: Tree) -> Iterable[TestResult]:
        cases = map(_from_junit, read_junit(report)) if is_xml(report) else read_events(report)
        modules, files = go.Modules(tree), defaultdict(list)
        for path in tree.under(".", (_TEST,)):
            files[folder_of(path)].append(path)
        folders = ((case, modules.folder(case.group) or "") for case in cases)
        return worst(result for case, folder in folders for result in _in_files(case, folder, files[folder], tree))


def _from_junit(case: Case) -> Case:
    """Splits off the row. gotestsum and go-junit-report make up a test for a package that did not build."""
    if re.fullmatch(r"TestMain|\[\w+ failed\]", case.titles[-1]):
        return replace(case, titles=(), outcome="broken", group=case.group or case.titles[0])
    return replace(case, titles=tuple(case.titles[-1].split("/", 1)))


def _in_files(case: Case, folder: str, files: list[str], tree: Tree) -> Iterator[TestResult]:
    name, row = (*case.titles, "", "")[:2]
    holders = [file for file in files if name in go.test_names(tree.source(file))][:1] if name else files
    for file in holders or [folder]:
        yield case.result(file, name, row)


RUNNER = GoTest
