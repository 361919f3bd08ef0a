"""A package.json: what its scripts run, and how its dependencies are installed."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from bondsmith.runners.proposal import Install, Linter, RepoFiles
from bondsmith.runners.tables import JSON, Data, table
from bondsmith.runners.tree import is_under, join, parents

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
        inside = (Manifest(self.repo, each) for each in folders if each != self.folder and is_under(each, self.folder))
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
