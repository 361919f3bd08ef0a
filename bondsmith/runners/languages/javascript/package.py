"""Finds the packages of a repo, and the runner and test command of each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from bondsmith.runners.languages.javascript.manifest import NAME, Manifest
from bondsmith.runners.languages.javascript.syntax import SUFFIXES
from bondsmith.runners.paths import in_test_folder, is_foreign
from bondsmith.runners.proposal import Proposal, RepoFiles
from bondsmith.runners.tree import parents

MAX_FILES_READ = 50
_NOT_TESTS = re.compile(
    r"(npx |pnpm (exec )?)?((eslint|standard|ts-standard|semistandard|xo|prettier|biome|oxlint|tsd|tstyche|attw|publint"
    r"|jshint|knip|remark|codecov|coveralls|snazzy|installed-check)\b|(vue-)?tsc\b.*--noEmit)"
)
_OTHER_RUNNERS = re.compile(r"(.* )?(mocha|ava|tap|tape|jasmine|karma|uvu)( |$)")
_TEST_FILE = re.compile(r"(^|[/._-])(test|spec)\.[cm]?[jt]sx?$|(^|/)(__tests__/|test-[^/]*$)")


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


@dataclass(frozen=True, order=True)
class Tool:
    """How a package shows that it uses a runner."""

    rank: int  # where it shows several, the lowest is chosen
    name: str
    command: str  # a pattern that finds it in a script
    module: str  # what its tests import
    run: str  # starts it where no script does
    built_in: str = ""  # for one that needs no install: a pattern of the other commands that run its tests


@dataclass(frozen=True)
class Package:
    manifest: Manifest
    tools: tuple[Tool, ...]
    tests: tuple[str, ...] = ()  # its test files, with those of the members that it runs

    def propose(self) -> Iterator[Proposal]:
        """A Gate for each runner in its test script. One that Bondsmith cannot read is judged by its exit code."""
        manifest = self.manifest
        tools = self.scripted or [*filter(None, [self._imported() or self._depended_on()])]
        if not tools or (manifest.is_workspace and not self.tests and not self.scripted):
            return
        gate = Proposal(
            tools[0].name, "", manifest.folder, "test", manifest.install, bool(self.tests), manifest.has(NAME)
        )
        yield from (replace(gate, tool=tool.name, run=self._run(tool)) for tool in tools)
        for step in self._steps if self.scripted else ():
            if _OTHER_RUNNERS.match(step) and not self._tool_of(step):
                yield replace(gate, role="suite", run=manifest.script_for(step) or f"npx --no-install {step}")

    @cached_property
    def scripted(self) -> list[Tool]:
        """The runners that its test script starts."""
        return list(dict.fromkeys(filter(None, map(self._tool_of, self._steps))))

    @cached_property
    def _steps(self) -> list[str]:
        return self.manifest.steps("test")

    def _run(self, tool: Tool) -> str:
        """The test script less its linters and other runners: one that fails would keep this one from starting."""
        steps = self._steps
        own = [step for step in steps if self._tool_of(step) == tool]
        if not (own := own or [step for step in steps if tool.built_in and re.match(tool.built_in, step)]):
            return tool.run
        kept = [step for step in steps[: steps.index(own[-1]) + 1] if step in own or self._prepares(step)]
        if kept == steps:
            return f"{self.manifest.manager} test"
        return " && ".join(self.manifest.script_for(step) or step for step in kept)

    def _imported(self) -> Tool | None:
        text = "\n".join(map(self.manifest.repo.tree.text, self.tests[:MAX_FILES_READ])).replace('"', "'")
        return next((tool for tool in self.tools if f"'{tool.module}'" in text), None)

    def _depended_on(self) -> Tool | None:
        """The runner among its dependencies. A package with no tests yet gets one that needs no install."""
        manifest = self.manifest
        if any(map(_OTHER_RUNNERS.match, self._steps)):
            return None
        known = {*manifest.root.dependencies, *manifest.dependencies, *manifest.data}
        is_new = not self.tests and manifest.has(NAME)
        return next((tool for tool in self.tools if (is_new if tool.built_in else tool.name in known)), None)

    def _tool_of(self, step: str) -> Tool | None:
        found = (tool for tool in self.tools if re.search(tool.command, step))
        return None if _NOT_TESTS.match(step) else next(found, None)

    def _prepares(self, step: str) -> bool:
        return not (self._tool_of(step) or _NOT_TESTS.match(step) or _OTHER_RUNNERS.match(step))


@lru_cache(maxsize=2)
def packages(repo: RepoFiles, tools: tuple[Tool, ...]) -> tuple[Package, ...]:
    """Gives each test file to the nearest package around it, or to its workspace if that runs them all at once."""
    owners = {}
    for folder in repo.projects([NAME]):
        root = Manifest(repo, folder).root
        owners[folder] = root.folder if root.is_workspace and Package(root, tools).scripted else folder
    owned: dict[str, list[str]] = {owner: [] for owner in owners.values()}
    for path in repo.tree.under(".", SUFFIXES):
        if (is_test_file(path) or in_test_folder(path)) and not is_foreign(path):
            owned.setdefault(next((owners[each] for each in parents(path) if each in owners), "."), []).append(path)
    return tuple(Package(Manifest(repo, folder), tools, tuple(tests)) for folder, tests in owned.items())
