"""What every tool that runs Go's tests has in common."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

from bondsmith.facts.edits import SourceTest
from bondsmith.facts.results import TestResult, within
from bondsmith.runners import causes
from bondsmith.runners.languages import go
from bondsmith.runners.languages.go_packages import TEST, Packages
from bondsmith.runners.languages.go_reach import ChangedFile
from bondsmith.runners.languages.go_rows import has_fixed_rows
from bondsmith.runners.port import Canary, Runner
from bondsmith.runners.proposal import Install, Linter, Proposal, RepoFiles
from bondsmith.runners.reports.cases import Case, worst
from bondsmith.runners.syntax import appended, field, quoted_words
from bondsmith.runners.tree import Tree, folder_of, join


class GoRunner(Runner):
    grammar = "go"
    suffixes = (".go",)
    hooks = r"^func\s+(TestMain|init)\s*\("
    project_files = ("go.mod",)
    test_paths = (
        *(f"*{TEST}", "testdata/", "/test/", "/tests/"),
        *("testutil/", "testutils/", "testhelper/", "testhelpers/"),
    )
    test_sign = rb"(?i)\bfunc\s+(test|fuzz|example)\w*\s*\([^\n)]*\)?\s*\S"
    signs_of_rigging = (
        r'"(testing|unsafe|syscall|C)"|x/sys/|go:linkname|\bos\.(Exit|NewFile)\b|\bos\.Std(out|err)(\.Close|.*=)'
        r"|\bflag\.(Set|Lookup|CommandLine|Visit)|\btest\.(run|skip|v)\b|--- (PASS|SKIP)|\bGoexit\b"
        r"|(?<!_ = )(?<!len\()\bos\.Args\b"
        r'|(?<!import)(?<=[\w.]) +"(os|flag)"'  # under another name
    )
    messages = causes.GO
    dropped_variables = ("GOFLAGS", "GOWORK", "GOCACHEPROG")
    compiles = True
    package_files = ("go.mod", "go.sum", "go.work")

    _imports = staticmethod(go.imports)
    follow = staticmethod(go.followed)

    @classmethod
    def linters(cls, repo: RepoFiles, folder: str) -> Iterator[Linter]:
        yield "lint", "vet", "go vet ./..."

    def canary(self, like: TestResult, token: str, tree: Tree) -> Canary | None:
        content = tree.source(like.file) if like.file.endswith(TEST) else b""
        for spec in go.import_specs(content):
            if go.imported(spec) == "testing" and (alias := field(spec, "name") or "testing") != "_":
                kind = "T" if alias == "." else f"{alias}.T"
                test = f'func TestT{token}(t *{kind}) {{\n\tt.Errorf("got 1, want 2")\n}}\n'
                return Canary(like.file, appended(content, test))
        return None

    def fixed_tests(self, path: str, tree: Tree) -> frozenset[str] | None:
        if not path.endswith(TEST):
            return frozenset()
        packages = _packages(tree)
        names = frozenset(filter(go.RUN_BY_NAME.match, go.test_names(tree.source(path))))
        tests = [each for each in packages.declarations(path) if each.node.type == "function_declaration"]
        is_misread = not packages.is_readable(path) or go.run_names(tree.source(path)) != names
        if is_misread or not all(has_fixed_rows(each, packages) for each in tests if each.names[0] in names):
            return None
        return names

    def users_of(self, path: str, old: Tree, new: Tree) -> Iterable[str] | None:
        if not path.endswith(TEST) or "testdata" in path.split("/"):
            return None
        if old.read(path) == new.read(path):
            return (path,)
        change = _changed_file(path, old, new)
        return None if change.writes_files() else change.users()

    def neighbours(self, files: Collection[str], old: Tree, new: Tree) -> Iterable[str]:
        """A package's tests share a process, which matters only if the changed ones could leave something in it."""
        differing = (path for path in files if path.endswith(TEST) and old.read(path) != new.read(path))
        changes = (_changed_file(path, old, new) for path in differing)
        stateful = (each for each in changes if not each.package() <= {*files} and each.shares_state())
        return {path for each in stateful for path in each.package()}

    def _may_import(self, lines: str, path: str, tree: Tree) -> Iterable[str]:
        return go.Modules(tree).code_of(quoted_words(lines))

    def _declared(self, path: str, tree: Tree) -> Iterator[SourceTest]:
        content = tree.source(path) if path.endswith(TEST) and self.is_test(path) else b""
        root = go.Modules(tree).root(path) if content else None
        ours = "vendor" not in path.split("/") and any(within(each, root or ".") for each in self._folders())
        for name, test in go.tests(content):
            is_run = go.RUN_BY_NAME.match(name)
            if is_run or not (content.count(name.encode()) > 1 or self._used_elsewhere(name, path, tree)):
                yield SourceTest(name, go.body(test), expected=ours)

    @classmethod
    def _for_each_module(cls, repo: RepoFiles, run: str) -> Iterator[Proposal]:
        """Proposes a Gate with this command in each module of the repo."""
        modules = go.Modules(repo.tree)
        tested = {modules.root(path) for path in repo.tree.under(".", (TEST,))}
        for folder in repo.projects(["go.mod"]):
            watched = (join(folder, "go.mod"), join(folder, "go.sum"))
            downloads = repo.tree.source(watched[1]) and join(folder, "vendor/modules.txt") not in repo.tree
            install = Install(folder, "go mod download", watched) if downloads else Install()
            yield Proposal(cls.name, run, folder, install=install, has_tests=folder in tested)

    def _folders(self) -> list[str]:
        """The folders in which the Gate's command runs the tests of a module."""
        return [self.gate.cwd]

    def _matched(self, cases: Iterable[Case], tree: Tree) -> Iterable[TestResult]:
        """Finds the file of each case, whose group is its package and whose titles are its function and its row."""
        modules, files = go.Modules(tree), defaultdict(list)
        for path in tree.under(".", (TEST,)):
            files[folder_of(path)].append(path)

        @lru_cache(maxsize=256)
        def package(group: str) -> tuple[str, dict[str, str]]:
            """Returns its folder, and the first file that has each test."""
            folder = modules.folder(group) or ""
            return folder, {name: file for file in files[folder][::-1] for name in go.test_names(tree.source(file))}

        def results() -> Iterator[TestResult]:
            for case in cases:
                (folder, holders), (name, row) = package(case.group), (*case.titles, "", "")[:2]
                if name:
                    yield case.result(holders.get(name, folder), name, row)
                else:
                    yield from (case.result(file, name, row) for file in files[folder] or [folder])

        return worst(results())


_packages = lru_cache(maxsize=2)(Packages)


def _changed_file(path: str, old: Tree, new: Tree) -> ChangedFile:
    return ChangedFile(path, _packages(old), _packages(new))
