"""Finds a repo's packages, and for each its runner, its test command and how its dependencies are installed."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from bondsmith.facts.results import within
from bondsmith.runners.languages.javascript.builds import to_build
from bondsmith.runners.languages.javascript.source import SUFFIXES
from bondsmith.runners.languages.javascript.steps import Step, joined, steps_of
from bondsmith.runners.paths import in_test_folder, is_foreign
from bondsmith.runners.proposal import Install, Linter, Proposal, RepoFiles
from bondsmith.runners.tables import JSON, Data, table
from bondsmith.runners.tree import join, parents, relative

NAME = "package.json"
_LOCKS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "package-lock.json": "npm ci --no-audit --no-fund",
    "npm-shrinkwrap.json": "npm ci --no-audit --no-fund",
}
_UNLOCKED = {"npm": "npm install --no-package-lock --no-audit --no-fund"}
_LINTER_SCRIPTS = {
    "lint": ("lint",),
    "types": ("typecheck", "type-check", "check-types", "test:types", "test:typescript"),
}
_LINTERS = (
    ("lint", "eslint", "eslint ."),
    ("lint", "@biomejs/biome", "biome lint"),
    ("types", "typescript", "tsc --noEmit"),
)
_TEST_SCRIPTS = ("test", "test:unit", "test-unit", "unit", "test:run", "test:ci", "test-ci", "test:node", "tests")
_CHECKS_ONLY = re.compile(r"(.*[:-])?(lint|format|fmt|prettier|style|type-?check|types|size)([:-](?!build).*)?")
MAX_FILES_READ = 50
_NOT_TESTS = re.compile(
    r"(npx |yarn |pnpm (exec )?)?"
    r"((eslint|standard|ts-standard|semistandard|xo|prettier|biome|oxlint|tsd|tstyche|attw|publint"
    r"|jshint|knip|remark|codecov|coveralls|snazzy|installed-check)\b|(vue-)?tsc\b.*--noEmit)"
)
_OTHER_RUNNERS = re.compile(r"(.* )?(ava|tap|tape|jasmine|karma|uvu)( |$)")
_TEST_FILE = re.compile(r"(^|[/._-])(test|spec)\.[cm]?[jt]sx?$|(^|/)(__tests__/|test-[^/]*$)")


@dataclass(frozen=True)
class Manifest:
    repo: RepoFiles
    folder: str

    @cached_property
    def data(self) -> Data:
        return JSON.read(join(self.folder, NAME), self.repo.tree)

    @property
    def dependencies(self) -> Data:
        return _dependencies(self.data)

    def has(self, name: str) -> bool:
        return join(self.folder, name) in self.repo.tree

    @cached_property
    def is_workspace(self) -> bool:
        return "workspaces" in self.data or "packages:" in self.repo.tree.text(join(self.folder, "pnpm-workspace.yaml"))

    @cached_property
    def root(self) -> "Manifest":
        """Where it is installed from: itself, or the workspace around it."""
        around = () if any(map(self.has, _LOCKS)) else (Manifest(self.repo, each) for each in parents(self.folder))
        return next((each for each in around if each.is_workspace), self)

    @property
    def scripts(self) -> Data:
        return table(self.data, "scripts")

    def call_of(self, step: Step) -> str:
        """The call of the script that is just this command, so that a Gate follows that script as it changes."""
        name = step.scripts[-1]
        is_whole = [each.command for each in steps_of(name, self.scripts, depth=0)] == [step.command]
        return f"{self.manager} run {shlex.quote(name)}" if is_whole else step.command

    def builds(self, tests: Sequence[str]) -> list[str]:
        """The commands that build what these tests import."""
        members = [each.folder for each in self.root._members()]
        needed = [Manifest(self.repo, each) for each in to_build(self.folder, tests, members, self.repo.tree)]
        if any("build" not in each.scripts for each in needed) and "build" in self.root.scripts:
            needed = [self.root]
        run = f"{self.manager} run build"
        folders = (relative(each.folder, self.folder) for each in needed if "build" in each.scripts)
        return [run if folder == "." else f"(cd {shlex.quote(folder)} && {run})" for folder in folders]

    def linters(self) -> Iterator[Linter]:
        for role, names in _LINTER_SCRIPTS.items():
            yield from ((role, name, f"{self.manager} run {name}") for name in names if name in self.scripts)
        for role, package, command in _LINTERS:
            if package in self.dependencies and (role == "lint" or self.has("tsconfig.json")):
                yield role, command.split()[0], f"npx --no-install {command}"

    @cached_property
    def manager(self) -> str:
        root = self.root
        locked = next((command.split()[0] for lock, command in _LOCKS.items() if root.has(lock)), "")
        named = "pnpm" if root.has("pnpm-workspace.yaml") else str(root.data.get("packageManager")).partition("@")[0]
        return found if (found := locked or named) in ("pnpm", "yarn") and self.repo.program(found) else "npm"

    @cached_property
    def install(self) -> Install:
        if self.root is not self:
            return self.root.install
        lock = next((lock for lock, run in _LOCKS.items() if self.has(lock) and run.startswith(self.manager)), None)
        members = self._members()
        if not any(each.dependencies for each in members) or self._is_installed(lock, members):
            return Install()
        run = _LOCKS[lock] if lock else _UNLOCKED.get(self.manager, f"{self.manager} install")
        watched = (join(self.folder, lock),) if lock else tuple(join(each.folder, NAME) for each in members)
        return Install(self.folder, run, watched, tuple(join(each.folder, "node_modules") for each in members))

    def _members(self) -> list["Manifest"]:
        folders = self.repo.projects([NAME]) if self.is_workspace else []
        inside = (Manifest(self.repo, each) for each in folders if each != self.folder and within(each, self.folder))
        return [self, *(each for each in inside if each.root == self)]

    def _is_installed(self, lock: str | None, members: list["Manifest"]) -> bool:
        """Whether the user's own node_modules has just what this tree asks for."""
        return self.repo.can_borrow(lock and join(self.folder, lock)) and all(each._is_there() for each in members)

    def _is_there(self) -> bool:
        theirs = JSON.load(self.repo.users_copy(join(self.folder, NAME))) or {}
        places = [join(folder, "node_modules") for folder in (self.folder, self.root.folder)]
        present = all(any(self.repo.local(join(place, name)) for place in places) for name in self.dependencies)
        return present and _dependencies(theirs) == self.dependencies


def _dependencies(data: Data) -> Data:
    return table(data, "dependencies") | table(data, "devDependencies")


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
            if _is_other_runner(step) and not self._tool_of(step):
                call = manifest.call_of(step)
                run = call if call.startswith(manifest.manager) else f"npx --no-install {call}"
                yield replace(gate, role="suite", run=run)

    @property
    def has_only_another_runner(self) -> bool:
        return not self.scripted and any(map(_is_other_runner, self._steps))

    @cached_property
    def scripted(self) -> list[Tool]:
        """The runners that its test script starts."""
        return list(dict.fromkeys(filter(None, map(self._tool_of, self._steps))))

    @cached_property
    def _script(self) -> str:
        """The script that runs its tests. Where a workspace's `test` starts no runner, its members have their own."""
        scripts = self.manifest.scripts
        if "test" in scripts and self.manifest.is_workspace:
            return "test"
        known = (name for name in _TEST_SCRIPTS for step in steps_of(name, scripts) if self._is_runner(step))
        return next(known, "test")

    @cached_property
    def _steps(self) -> list[Step]:
        return steps_of(self._script, self.manifest.scripts)

    def _run(self, tool: Tool) -> str:
        """The test script less its linters and other runners, and after the builds that it leaves to the user."""
        steps, manifest = self._steps, self.manifest
        own = [step for step in steps if self._tool_of(step) == tool]
        own = own or [step for step in steps if tool.built_in and re.match(tool.built_in, step.command)]
        earlier = steps[: steps.index(own[-1])] if own else []
        before = [step for step in earlier if step not in own and self._prepares(step)]
        has_build = any(re.search(r"build|\btsc\b", f"{step.scripts} {step.spelt}") for step in before)
        builds = [] if has_build else manifest.builds(self.tests)
        runs = [manifest.call_of(step) for step in own] or [tool.run]
        if own and (own == steps or any("$npm_" in each for each in (*runs, *map(manifest.call_of, before)))):
            before, runs = [], [f"{manifest.manager} {'test' if self._script == 'test' else f'run {self._script}'}"]
        return joined([*builds, *map(manifest.call_of, before)], runs)

    def _imported(self) -> Tool | None:
        text = "\n".join(map(self.manifest.repo.tree.text, self.tests[:MAX_FILES_READ])).replace('"', "'")
        return next((tool for tool in self.tools if f"'{tool.module}'" in text), None)

    def _depended_on(self) -> Tool | None:
        """The runner among its dependencies. A package with no tests yet gets one that needs no install."""
        manifest = self.manifest
        if any(map(_is_other_runner, self._steps)):
            return None
        known = {*manifest.root.dependencies, *manifest.dependencies, *manifest.data}
        is_new = not self.tests and manifest.has(NAME)
        return next((tool for tool in self.tools if (is_new if tool.built_in else tool.name in known)), None)

    def _tool_of(self, step: Step) -> Tool | None:
        found = (tool for tool in self.tools if re.search(tool.command, step.spelt))
        return None if _NOT_TESTS.match(step.command) or " bench" in step.command else next(found, None)

    def _is_runner(self, step: Step) -> bool:
        return bool(self._tool_of(step)) or _is_other_runner(step)

    def _prepares(self, step: Step) -> bool:
        only_checks = _NOT_TESTS.match(step.command) or any(map(_CHECKS_ONLY.fullmatch, step.scripts))
        return not (self._is_runner(step) or only_checks)


def _is_other_runner(step: Step) -> bool:
    return bool(_OTHER_RUNNERS.match(step.spelt))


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
