"""What every tool that runs JavaScript's or TypeScript's tests has in common."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import ClassVar

from bondsmith.facts.edits import SourceTest
from bondsmith.facts.results import TestResult, within
from bondsmith.runners import causes
from bondsmith.runners.languages.javascript.canary import with_canary
from bondsmith.runners.languages.javascript.following import followed
from bondsmith.runners.languages.javascript.listing import shares_tests, written_out
from bondsmith.runners.languages.javascript.packages import NAME, Manifest, Tool, is_test_file, packages
from bondsmith.runners.languages.javascript.results import JOINER, JavaScriptMatcher, grouped, named_alike
from bondsmith.runners.languages.javascript.source import SUFFIXES, imports, parse, resolve
from bondsmith.runners.languages.javascript.users import is_for_all_tests, loaders_of, owner_of_snapshot
from bondsmith.runners.port import Canary, Regions, Runner
from bondsmith.runners.proposal import Linter, Proposal, RepoFiles
from bondsmith.runners.registry import runners
from bondsmith.runners.reports.cases import Case, is_lines, json_in, read_lines
from bondsmith.runners.reports.junit import read_junit
from bondsmith.runners.script import Script
from bondsmith.runners.selection import Selection
from bondsmith.runners.syntax import quoted_words
from bondsmith.runners.tables import JSON, Tables
from bondsmith.runners.tree import Tree, relative

ROOM_FOR_NAMES = 40_000  # characters of a script, for the files that are listed by their source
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
    signs_of_rigging = (
        r"\b(jest|vitest|mocha|chai|jasmine|globalThis|Reflect)\b|(?i:__vitest|\bjest_)|node:test|NODE_TEST|Symbol\.for\b"
        r"""|\b(expect|assert|global)\s*[.\[]|['"`](node:)?(assert(/strict)?|expect|should|module|vm|inspector)['"`]"""
        r"|\brequire\.(cache|main)|\bmodule\.(parent|children|constructor)|\bprocess\.(send|emit|mainModule|binding)"
        r"""|\b(readFile|readdir|existsSync|statSync)|\.(test|spec)\.|['"`/]_*tests?_*/"""  # or to look for a new test
    )
    tool: ClassVar[Tool]  # how `detect` knows it
    standalone_test: ClassVar[str]  # declares a test in any file: see `with_canary`
    manifest_keys: tuple[str, ...] = ()  # of its own settings in package.json
    canary_needs_only = True  # whether it must be marked `only` to run beside a test that is
    has_subtests = False
    runs_any_name = False  # whether every file in a test folder is run, and not only those named like a test
    junit_joiner = JOINER
    junit_names_files = False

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

    def script(self, selection: Selection, tree: Tree) -> str:
        if (selection.files is not None or selection.apart is not None) and not self._can_narrow(tree):
            selection = replace(selection, files=None, lists=False, apart=None)
        return super().script(selection, tree)

    def listed(self, listing: bytes, tree: Tree, checkout: str = "") -> tuple[TestResult, ...]:
        """Fills in the files that the shims did not load, since their source says what they hold."""
        lines = []
        for line in listing.splitlines():
            match json_in(line):
                case [str(file), [], "passed", _]:
                    path = tree.find(file, self.gate.cwd)
                    tests = written_out(path, tree.source(path)) or ()
                    lines += [json.dumps([file, titles, outcome, ""]).encode() for titles, outcome in tests]
                case _:
                    lines.append(line)
        return super().listed(b"\n".join(lines), tree, checkout)

    def users_of(self, path: str, old: Tree, new: Tree) -> Iterable[str] | None:
        if not path.endswith(self.suffixes):
            owner = owner_of_snapshot(path)
            return (owner,) if owner.endswith(self.suffixes) and (owner in old or owner in new) else None
        if not self._is_only_tests(path, old, new):
            return None
        users = {user for tree in (old, new) for user in loaders_of(path, self._test_side(tree), tree)}
        return (path, *sorted(users)) if all(map(self.is_test, users)) else None

    def _can_narrow(self, tree: Tree) -> bool:
        """A report that names no files tells two tests of one name apart by their order, and so needs them both."""
        if not self.gate.writes_report or self.junit_names_files:
            return True
        files = filter(self._is_in_cwd, self._test_side(tree))
        names = [name for path in files for name in grouped(path, tree.source(path))]
        return len(names) == len(set(names))

    def _is_only_tests(self, path: str, old: Tree, new: Tree) -> bool:
        named = self.is_test(path) and (self.runs_any_name or is_test_file(path) or ".test-d." in path)
        return named and not is_for_all_tests(relative(path, self.gate.cwd)) and super()._is_only_tests(path, old, new)

    def _test_side(self, tree: Tree) -> list[str]:
        return [path for path in tree.under(".", SUFFIXES) if self.is_test(path)]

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
        for name in ("files", "disk", "memory"):
            script.carry(f"javascript_{name}.cjs", f"{name}.cjs")
        script.write_canaries()
        script.write_files()
        script.write("sources.json", json.dumps(self._sources(script.selection, script.tree)))
        script.export("BONDSMITH_PART", "" if script.selection.files is None else "1")
        script.export("BONDSMITH_RUNNER", self.name)
        script.add('export PATH="$PWD/node_modules/.bin:$BONDSMITH_CHECKOUT/node_modules/.bin:$PATH"')

    def _sources(self, selection: Selection, tree: Tree) -> dict[str, list[str]]:
        """What the shims need of the tree: what a compiled file may come from, and which files they need not load."""
        named = (*(selection.files or ()), *(selection.apart or ()))
        alike = (each for path in named for each in named_alike(path, tree) if each in named or self._is_in_cwd(each))
        by_source = selection.lists and not self.shares_a_process and not shares_tests(self._test_side(tree), tree)
        files = filter(self._is_in_cwd, self._test_side(tree)) if by_source else ()
        fixed = (path for path in files if written_out(path, tree.source(path)))
        return {"alike": list(dict.fromkeys(alike)), "fixed": list(_that_fit(fixed))}

    def _is_in_cwd(self, path: str) -> bool:
        return within(path, self.gate.cwd)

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


def _that_fit(paths: Iterable[str]) -> Iterator[str]:
    room = ROOM_FOR_NAMES
    for path in paths:
        if (room := room - len(json.dumps(path)) - 2) < 0:
            return
        yield path


def _tools() -> tuple[Tool, ...]:
    return tuple(sorted(each.tool for each in runners().values() if issubclass(each, JavaScriptRunner)))
