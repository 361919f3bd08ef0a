"""What node:test, jest and vitest have in common."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import ClassVar

from bondsmith.facts.results import TestResult
from bondsmith.runners.javascript import modules
from bondsmith.runners.javascript.canary import with_canary
from bondsmith.runners.javascript.identity import JOINER, Identifier, grouped
from bondsmith.runners.javascript.package import is_test_file, packages
from bondsmith.runners.javascript.syntax import SUFFIXES
from bondsmith.runners.port import Canary, Declared, Regions, Runner
from bondsmith.runners.proposal import Proposal, RepoFiles
from bondsmith.runners.reports.cases import Case
from bondsmith.runners.reports.junit import read_junit
from bondsmith.runners.reports.lines import is_lines, read_lines
from bondsmith.runners.script import Script
from bondsmith.runners.tables import JSON, Tables
from bondsmith.runners.tree import Tree

_MANIFEST = Tables(JSON, (("jest",), *(("scripts", name) for name in ("test", "test:*", "pretest", "posttest"))))
_FOR_ANOTHER_RUNNER = re.compile(rb"""(from |require\()['"](@playwright/test|ava|tap|tape|bun:test)['"]|\bcy\.\w+\(""")


def sources(*stems: str) -> tuple[str, ...]:
    return tuple(f"{stem}.{suffix}" for stem in stems for suffix in ("[jt]s", "[jt]sx", "[cm][jt]s"))


class JavaScriptRunner(Runner):
    suffixes = SUFFIXES
    test_paths: ClassVar[tuple[str, ...]] = (
        *("test/", "tests/", "/spec/", "/fixtures/", "__tests__/", "__mocks__/", "__fixtures__/", "__snapshots__/"),
        *("*.snap", "*.snapshot", "*.test-d.ts", "test-utils/", "test-helpers/"),
        *sources("*.test", "*.spec", "test", "setupTests", "test[-.]setup", "test-utils", "testUtils", "test-helpers"),
    )
    loose_names = r"(test(-.*|Utils)?|.*[-_]test)\.\w+"
    test_sign = rb"(?<![.\w])(it|test|describe)(\.\w+)*\s*\(\s*['\"`]"
    dropped_variables: ClassVar[tuple[str, ...]] = (
        "NODE_OPTIONS",
        "NODE_PATH",
        "NODE_TEST_CONTEXT",
        "NODE_ENV",
        "npm_config_script_shell",
        "npm_config_ignore_scripts",
    )
    caches: ClassVar[tuple[str, ...]] = ("node_modules/", ".nyc_output/", "/coverage/", "*.tsbuildinfo", ".eslintcache")
    dependency_folders: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "node_modules": (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
    }
    search_paths = ("NODE_PATH",)
    standalone_test: ClassVar[str]  # declares a test in any file: see `with_canary`
    has_subtests: ClassVar[bool] = False
    junit_joiner: ClassVar[str] = JOINER

    @classmethod
    def detect(cls, site: RepoFiles) -> Iterator[Proposal]:
        return (each for package in packages(site) for each in package.propose() if each.tool == cls.name)

    def regions(self, path: str, tree: Tree) -> Regions | None:
        return _MANIFEST if path.rpartition("/")[2] == "package.json" else None

    def canary(self, like: TestResult, token: str, tree: Tree) -> Canary | None:
        if not (like.file.endswith(SUFFIXES) and self.is_test(like.file) and (source := tree.source(like.file))):
            return None
        return Canary(like.file, with_canary(like.file, source, like.name, token, self.standalone_test))

    def imports(self, path: str, tree: Tree) -> frozenset[str]:
        return modules.imports(path, tree) if path.endswith(SUFFIXES) else frozenset()

    def follow(self, path: str, renames: Mapping[str, str], old: Tree, new: Tree) -> tuple[str, bytes]:
        if path.endswith(SUFFIXES):
            return path, modules.followed(path, renames, old, new)
        return super().follow(path, renames, old, new)

    def _declared(self, path: str, tree: Tree) -> Iterator[Declared]:
        source = tree.source(path)
        if not (self.is_test(path) or self.regions(path, tree)):
            return
        ours = not _FOR_ANOTHER_RUNNER.search(source) and ".test-d." not in path
        for name, group in grouped(path, source).items():
            shared = not is_test_file(path) and (group[0].floating or self._is_shared(path, tree))
            body, head = "\n".join(call.body for call in group), "\n".join(call.head for call in group)
            yield Declared(name, body, head, ours and not shared, sum(call.rows for call in group) or None)

    def _arm(self, script: Script, canaries: Sequence[str], alone: bool) -> None:
        """The runner may be deep in a package's script, so every `node` of the Gate is given the options."""
        script.export("BONDSMITH_ONLY", "|".join(canaries) if alone else "")
        script.carry("javascript_report.cjs", "report.cjs")
        script.carry(f"javascript_{self.name}.cjs", "reporter.cjs")
        script.add(f"export BONDSMITH_NODE_OPTIONS={self._node_options(script)}")
        script.add('export BONDSMITH_NODE="$(node -p process.execPath 2> /dev/null)"')
        script.add('export NODE_OPTIONS="$NODE_OPTIONS $BONDSMITH_NODE_OPTIONS" PATH="$PWD/node_modules/.bin:$PATH"')
        script.intercept("node")

    def _node_options(self, script: Script) -> str:
        """As one word for the shell."""
        script.carry("javascript_preload.cjs", "preload.cjs")
        script.export("BONDSMITH_RUNNER", self.name)
        script.export("BONDSMITH_OWN_REPORT", "1" * self.gate.writes_report)
        return r'"--require \"$BONDSMITH_SHIMS/preload.cjs\""'

    def _parse(self, report: bytes, tree: Tree) -> Iterable[TestResult]:
        joiner = JOINER if is_lines(report) else self.junit_joiner
        identifier = Identifier(tree, self.gate.cwd, self.is_test, self.has_subtests, joiner)
        return identifier.results(read_lines(report) if is_lines(report) else self._junit_cases(report, identifier))

    def _junit_cases(self, report: bytes, identifier: Identifier) -> Iterator[Case]:
        for case in read_junit(report):
            if not (whole := identifier.source_of(case.titles[-1])):
                titles = case.titles if self.has_subtests else (case.titles[-1].strip(),)
                yield Case(case.file or identifier.source_of(case.group), titles, case.outcome, case.output)
            elif case.outcome == "failed":  # a file with no tests passes, and is no test
                yield Case(whole, (), "broken", case.output)
