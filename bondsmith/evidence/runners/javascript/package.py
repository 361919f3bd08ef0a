"""Finds the packages of a repo, the runner of each, and how its dependencies are installed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from bondsmith.evidence.runners.javascript.syntax import SUFFIXES
from bondsmith.evidence.runners.site import Install, Proposal, Site, in_test_folder, is_foreign
from bondsmith.evidence.runners.tables import JSON, Data, table
from bondsmith.evidence.runners.tree import is_under, join, parents

COMMANDS = {
    "vitest": r"(?<![\w.@-])vitest(?![\w-])",
    "jest": r"(?<![\w.@-])jest(?![\w-])|\b(react-scripts|craco) test\b",
    "node": r"\b(node|tsx)\b[^&|;\n]* --test(?![\w-])",
}
_IMPORTED = {"vitest": rb"""['"]vitest['"]""", "jest": rb"""['"]@jest/globals['"]""", "node": rb"""['"]node:test['"]"""}
_DIRECT = {"vitest": "vitest run", "jest": "jest", "node": "node --test"}
_LOCKS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "package-lock.json": "npm ci --no-audit --no-fund",
    "npm-shrinkwrap.json": "npm ci --no-audit --no-fund",
}
_CALLS_SCRIPT = re.compile(r"(?:npm|pnpm|yarn)(?: run(?:-script)?)?(?: -s| --silent)? ([\w:.-]+)(?: (?:-- )?(.*))?")
_NOT_TESTS = re.compile(
    r"(npx |pnpm (exec )?)?((eslint|standard|ts-standard|semistandard|xo|prettier|biome|oxlint|tsd|tstyche|attw|publint"
    r"|jshint|knip|remark|codecov|coveralls|snazzy|installed-check)\b|(vue-)?tsc\b.*--noEmit)"
)
_OTHER_RUNNERS = re.compile(r"\b(mocha|ava|tap|tape|jasmine|karma|uvu)\b")
_TEST_FILE = re.compile(r"(^|[/._-])(test|spec)\.[cm]?[jt]sx?$|(^|/)(__tests__/|test-[^/]*$)")
MAX_SCRIPT_DEPTH = 5


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


@dataclass(frozen=True)
class Package:
    site: Site
    folder: str
    tests: tuple[str, ...] = ()  # its test files, with those of the members that it runs

    @cached_property
    def manifest(self) -> Data:
        return JSON.read(join(self.folder, "package.json"), self.site.tree)

    @cached_property
    def dependencies(self) -> Data:
        return _dependencies(self.manifest)

    def has(self, name: str) -> bool:
        return join(self.folder, name) in self.site.tree

    @cached_property
    def is_workspace(self) -> bool:
        return "workspaces" in self.manifest or "packages" in self.site.tree.text(
            join(self.folder, "pnpm-workspace.yaml")
        )

    @cached_property
    def root(self) -> "Package":
        """Where it is installed from: itself, or the workspace around it."""
        around = () if any(map(self.has, _LOCKS)) else (Package(self.site, folder) for folder in parents(self.folder))
        return next((each for each in around if each.is_workspace), self)

    @cached_property
    def steps(self) -> list[str]:
        """What `npm test` runs, with the scripts that it calls spelt out."""
        return list(self._steps("test", MAX_SCRIPT_DEPTH))

    @cached_property
    def scripted(self) -> str | None:
        return next(
            (name for name, command in COMMANDS.items() for step in self.steps if re.search(command, step)), None
        )

    def propose(self) -> Proposal | None:
        runner = self.scripted or self._imported() or self._depended_on()
        if not runner or (self.is_workspace and not self.scripted and not self.tests):
            return None
        has_manifest = self.has("package.json")
        return Proposal(
            runner,
            self._run(runner),
            self.folder,
            install=self.install,
            has_tests=bool(self.tests),
            has_manifest=has_manifest,
        )

    def _run(self, runner: str) -> str:
        """Without the linters that a test script often has: they would stop at a canary, or at a test of missing code."""
        kept = [step for step in self.steps if not _NOT_TESTS.match(step)]
        if not (
            self.scripted or (runner == "node" and any(re.match(r"((c8|nyc) .*)?(node|tsx) ", step) for step in kept))
        ):
            return _DIRECT[runner]
        if self.scripted:
            kept = (
                kept[: max(index for index, step in enumerate(kept) if re.search(COMMANDS[runner], step)) + 1]
                if any(re.search(COMMANDS[runner], step) for step in kept)
                else self.steps
            )
        return f"{self.manager} test" if kept == self.steps else " && ".join(kept)

    def _steps(self, name: str, depth: int) -> Iterator[str]:
        scripts = table(self.manifest, "scripts")
        for step in (
            part.strip()
            for key in (f"pre{name}", name, f"post{name}")
            for part in str(scripts.get(key, "")).split("&&")[:20]
        ):
            called = _CALLS_SCRIPT.fullmatch(step)
            if called and called[1] in scripts and depth and not re.search(r"--workspace|-w\b|-r\b", called[2] or ""):
                *first, last = [*self._steps(called[1], depth - 1)][:20] or [""]
                yield from (*first, f"{last} {called[2] or ''}".strip())
            elif step:
                yield step

    def _imported(self) -> str | None:
        sources = [self.site.tree.source(path) for path in self.tests[:50]]
        return next((name for name, sign in _IMPORTED.items() if any(re.search(sign, each) for each in sources)), None)

    def _depended_on(self) -> str | None:
        if _OTHER_RUNNERS.search(" ".join(self.steps)):
            return None
        known = self.root.dependencies | self.dependencies
        found = next((name for name in ("vitest", "jest") if name in known or name in self.manifest), None)
        return found or (None if self.tests or not self.has("package.json") else "node")

    @cached_property
    def manager(self) -> str:
        named = str(self.root.manifest.get("packageManager", "")).partition("@")[0]
        locked = next((command.split()[0] for lock, command in _LOCKS.items() if self.root.has(lock)), "")
        found = locked or ("pnpm" if self.root.has("pnpm-workspace.yaml") else named)
        return found if found in ("pnpm", "yarn") and self.site.program(found) else "npm"

    @cached_property
    def install(self) -> Install:
        root = self.root
        if not root.is_workspace and (not root.dependencies or root._is_installed()):
            return Install()
        lock = next(
            (lock for lock, command in _LOCKS.items() if root.has(lock) and command.startswith(self.manager)), None
        )
        loose = (
            "npm install --no-package-lock --no-audit --no-fund" if self.manager == "npm" else f"{self.manager} install"
        )
        members = [
            each for each in self.site.projects(["package.json"]) if root.is_workspace and is_under(each, root.folder)
        ]
        folders = dict.fromkeys([root.folder, *members])
        watched = (join(root.folder, lock),) if lock else tuple(join(each, "package.json") for each in folders)
        return Install(
            root.folder, _LOCKS[lock] if lock else loose, watched, tuple(join(each, "node_modules") for each in folders)
        )

    def _is_installed(self) -> bool:
        """Whether the user's own node_modules has just what this tree asks for."""
        modules = self.site.local(join(self.folder, "node_modules"))
        if self.site.lasting or not modules or not (manifest := modules.parent / "package.json").is_file():
            return False
        same = _dependencies(JSON.load(manifest.read_bytes()) or {}) == self.dependencies
        return same and all((modules / name).exists() for name in self.dependencies)


def _dependencies(manifest: Data) -> Data:
    return table(manifest, "dependencies") | table(manifest, "devDependencies")


@lru_cache(maxsize=2)
def packages(site: Site) -> tuple[Package, ...]:
    """Each test file belongs to the nearest package around it, or to its workspace if that runs them all at once."""
    folders = {folder: Package(site, folder) for folder in site.projects(["package.json"])}
    owners = {folder: each.root.folder if each.root.scripted else folder for folder, each in folders.items()}
    owned: dict[str, list[str]] = {owner: [] for owner in owners.values()}
    for path in site.tree.under(".", SUFFIXES):
        if (is_test_file(path) or in_test_folder(path)) and not is_foreign(path):
            nearest = next((each for each in parents(path) if each in folders), ".")
            owned.setdefault(owners.get(nearest, "."), []).append(path)
    return tuple(Package(site, folder, tuple(tests)) for folder, tests in owned.items())
