"""Finds a repo's packages, and for each its runner, its test command and how its dependencies are installed."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice

from bondsmith.facts.results import within
from bondsmith.runners.languages.javascript.source import SUFFIXES
from bondsmith.runners.paths import in_test_folder, is_foreign
from bondsmith.runners.proposal import Install, Linter, Proposal, RepoFiles
from bondsmith.runners.tables import JSON, Data, table
from bondsmith.runners.tree import join, parents

NAME = "package.json"
MAX_SCRIPT_DEPTH, MAX_STEPS = 4, 20
_LOCKS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "package-lock.json": "npm ci --no-audit --no-fund",
    "npm-shrinkwrap.json": "npm ci --no-audit --no-fund",
}
_UNLOCKED = {"npm": "npm install --no-package-lock --no-audit --no-fund"}
_CALLS_SCRIPT = re.compile(r"(?:npm|pnpm|yarn)(?: run(?:-script)?)?(?: -s| --silent)? ([\w:.-]+)(?: (?:-- )?(.*))?")
_LINTER_SCRIPTS = {
    "lint": ("lint",),
    "types": ("typecheck", "type-check", "check-types", "test:types", "test:typescript"),
}
_LINTERS = (
    ("lint", "eslint", "eslint ."),
    ("lint", "@biomejs/biome", "biome lint"),
    ("types", "typescript", "tsc --noEmit"),
)
_IN_MEMBERS = re.compile(r"--workspace|--filter|-[wr]\b")
MAX_FILES_READ = 50
_NOT_TESTS = re.compile(
    r"(npx |pnpm (exec )?)?((eslint|standard|ts-standard|semistandard|xo|prettier|biome|oxlint|tsd|tstyche|attw|publint"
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

    def steps(self, script: str, depth: int = MAX_SCRIPT_DEPTH) -> list[str]:
        """The commands that a script runs in turn, with the scripts that it calls spelt out."""
        scripts = table(self.data, "scripts")
        written = "&&".join(str(scripts.get(name, "")) for name in (f"pre{script}", script, f"post{script}"))
        parts = filter(None, map(str.strip, written.split("&&")))
        return list(islice((step for part in parts for step in self._expanded(part, depth)), MAX_STEPS))

    def script_for(self, step: str) -> str | None:
        """The call of the script that is just this command, so that a Gate follows that script as it changes."""
        names = (name for name in table(self.data, "scripts") if self.steps(name, depth=0) == [step])
        return next((f"{self.manager} run {shlex.quote(name)}" for name in names if name.startswith("test")), None)

    def linters(self) -> Iterator[Linter]:
        scripts = table(self.data, "scripts")
        for role, names in _LINTER_SCRIPTS.items():
            yield from ((role, name, f"{self.manager} run {name}") for name in names if name in scripts)
        for role, package, command in _LINTERS:
            if package in self.dependencies and (role == "lint" or self.has("tsconfig.json")):
                yield role, command.split()[0], f"npx --no-install {command}"

    def _expanded(self, step: str, depth: int) -> Iterator[str]:
        called = _CALLS_SCRIPT.fullmatch(step)
        inner = self.steps(called[1], depth - 1) if called and depth and not _IN_MEMBERS.search(step) else []
        yield from [*inner[:-1], f"{inner[-1]} {called[2] or ''}".strip()] if called and inner else [step]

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
            if _OTHER_RUNNERS.match(step) and not self._tool_of(step):
                yield replace(gate, role="suite", run=manifest.script_for(step) or f"npx --no-install {step}")

    @property
    def has_only_another_runner(self) -> bool:
        return not self.scripted and any(map(_OTHER_RUNNERS.match, self._steps))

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
