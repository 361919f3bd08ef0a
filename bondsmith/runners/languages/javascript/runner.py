"""What every tool that runs JavaScript's or TypeScript's tests has in common."""

import re
from collections.abc import Iterable, Iterator
from typing import ClassVar

from bondsmith.facts.edits import SourceTest
from bondsmith.facts.results import TestResult
from bondsmith.runners import causes
from bondsmith.runners.languages.javascript.canary import with_canary
from bondsmith.runners.languages.javascript.following import followed
from bondsmith.runners.languages.javascript.packages import NAME, Manifest, Tool, is_test_file, packages
from bondsmith.runners.languages.javascript.results import JOINER, JavaScriptMatcher, grouped
from bondsmith.runners.languages.javascript.source import SUFFIXES, imports, parse, resolve
from bondsmith.runners.port import Canary, Regions, Runner
from bondsmith.runners.proposal import Linter, Proposal, RepoFiles
from bondsmith.runners.registry import runners
from bondsmith.runners.reports.cases import Case, is_lines, read_lines
from bondsmith.runners.reports.junit import read_junit
from bondsmith.runners.script import Script
from bondsmith.runners.syntax import quoted_words
from bondsmith.runners.tables import JSON, Tables
from bondsmith.runners.tree import Tree

_TEST_SCRIPTS = tuple(("scripts", name) for name in ("test", "test:*", "pretest", "posttest"))
_PRELOAD = r'"--require \"$BONDSMITH_SHIMS/preload.cjs\""'
_FOR_ANOTHER_RUNNER = re.compile(rb"""(from |require\()['"](@playwright/test|ava|tap|tape|bun:test)['"]|\bcy\.\w+\(""")


def sources(*stems: str) -> tuple[str, ...]:
    return tuple(f"{stem}.{suffix}" for stem in stems for suffix in ("[jt]s", "[jt]sx", "[cm][jt]s"))


class JavaScriptRunner(Runner):
    suffixes = SUFFIXES
    script_files: ClassVar = {r"\b(npm|pnpm|yarn)\b": NAME}
    manifest = NAME
    project_files = (NAME,)
    test_paths = (
        *("test/", "tests/", "/spec/", "/fixtures/", "__tests__/", "__mocks__/", "__fixtures__/", "__snapshots__/"),
        *("*.snap", "*.snapshot", "*.test-d.ts", "test-utils/", "test-helpers/"),
        *sources("*.test", "*.spec", "test", "setupTests", "test[-.]setup", "test-utils", "testUtils", "test-helpers"),
    )
    ambiguous_names = r"(test(-.*|Utils)?|.*[-_]test)\.\w+"
    test_sign = rb"(?<![.\w])(it|test|describe)(\.\w+)*\s*\(\s*['\"`]"
    dropped_variables: tuple[str, ...] = (
        *("NODE_OPTIONS", "NODE_PATH", "NODE_TEST_CONTEXT", "NODE_ENV"),
        *("npm_config_script_shell", "npm_config_ignore_scripts"),
    )
    caches = ("node_modules/", ".nyc_output/", "/coverage/", "*.tsbuildinfo", ".eslintcache")
    dependency_folders: ClassVar = {
        "node_modules": (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
    }
    messages = causes.JAVASCRIPT
    package_files = ("package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock")
    program_folders = ("node_modules/.bin",)
    search_paths = ("NODE_PATH",)
    tool: ClassVar[Tool]  # how `detect` knows it
    standalone_test: ClassVar[str]  # declares a test in any file: see `with_canary`
    manifest_keys: tuple[str, ...] = ()  # of its own settings in package.json
    canary_needs_only = True  # whether it must be marked `only` to run beside a test that is
    has_subtests = False
    junit_joiner = JOINER

    _parse = staticmethod(parse)
    _imports = staticmethod(imports)
    follow = staticmethod(followed)

    @classmethod
    def detect(cls, repo: RepoFiles) -> Iterator[Proposal]:
        """Proposes its share of each package's Gates. One test script may start several runners."""
        return (each for package in packages(repo, _tools()) for each in package.propose() if each.tool == cls.name)

    @classmethod
    def unread_suites(cls, repo: RepoFiles) -> Iterator[Proposal]:
        for manifest in (package.manifest for package in packages(repo, _tools()) if package.has_only_another_runner):
            yield Proposal(cls.name, f"{manifest.manager} test", manifest.folder, "suite", manifest.install)

    @classmethod
    def linters(cls, repo: RepoFiles, folder: str) -> Iterable[Linter]:
        return Manifest(repo, folder).linters()

    def regions(self, path: str, tree: Tree) -> Regions | None:
        if path.rpartition("/")[2] != NAME:
            return None
        return Tables(JSON, (*((key,) for key in self.manifest_keys), *_TEST_SCRIPTS))

    def canary(self, like: TestResult, token: str, tree: Tree) -> Canary | None:
        if not (like.file.endswith(SUFFIXES) and self.is_test(like.file) and (source := tree.source(like.file))):
            return None
        standalone = self._standalone_test(like.file, tree)
        return Canary(like.file, with_canary(like.file, source, like.name, token, standalone, self.canary_needs_only))

    def _standalone_test(self, path: str, tree: Tree) -> str:
        return self.standalone_test

    def _may_import(self, lines: str, path: str, tree: Tree) -> Iterable[str]:
        return filter(None, (resolve(name, path, tree) for name in quoted_words(lines)))

    def _declared(self, path: str, tree: Tree) -> Iterator[SourceTest]:
        source = tree.source(path)
        if not (self.is_test(path) or self.regions(path, tree)):
            return
        other = _FOR_ANOTHER_RUNNER.search(source)
        ours = (not other or other[2] == self.tool.module.encode()) and ".test-d." not in path
        for name, group in grouped(path, source).items():
            shared = not is_test_file(path) and (group[0].in_helper or self._is_shared(path, tree))
            body, head = "\n".join(call.body for call in group), "\n".join(call.head for call in group)
            yield SourceTest(name, body, head, ours and not shared, sum(call.rows for call in group) or None)

    def _prepare(self, script: Script) -> None:
        script.carry("javascript_report.cjs", "report.cjs")
        script.write_canaries()
        script.export("BONDSMITH_RUNNER", self.name)
        script.add('export PATH="$PWD/node_modules/.bin:$BONDSMITH_CHECKOUT/node_modules/.bin:$PATH"')

    def _start_every_node_with(self, script: Script, options: str = _PRELOAD) -> None:
        """Gives options to every `node` of the Gate, since the runner may be deep in a package's script.

        They are one word for the shell. By default they load the file that the tool has put at `preload.cjs`.
        """
        script.add(f"export BONDSMITH_NODE_OPTIONS={options}")
        script.add('export BONDSMITH_NODE="$(node -p process.execPath 2> /dev/null)"')
        script.add('export NODE_OPTIONS="$NODE_OPTIONS $BONDSMITH_NODE_OPTIONS"')
        script.intercept("node")

    def _results(self, report: bytes, tree: Tree) -> Iterable[TestResult]:
        joiner = JOINER if is_lines(report) else self.junit_joiner
        matcher = JavaScriptMatcher(tree, self.gate.cwd, self.is_test, self.has_subtests, joiner)
        return matcher.results(read_lines(report) if is_lines(report) else self._junit_cases(report, matcher))

    def _junit_cases(self, report: bytes, matcher: JavaScriptMatcher) -> Iterator[Case]:
        for case in read_junit(report):
            if not (whole := matcher.source_of(case.titles[-1])):
                titles = case.titles if self.has_subtests else (self._junit_title(case),)
                yield Case(case.file or matcher.source_of(case.group), titles, case.outcome, case.output)
            elif case.outcome == "failed":  # a file with no tests passes, and is no test
                yield Case(whole, (), "broken", case.output)

    def _junit_title(self, case: Case) -> str:
        """A test's title, after those of its suites."""
        return case.titles[-1].strip()


def _tools() -> tuple[Tool, ...]:
    return tuple(sorted(each.tool for each in runners().values() if issubclass(each, JavaScriptRunner)))
