"""Finds the packages of a repo, and the runner and test command of each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from bondsmith.runners.javascript.manifest import NAME, Manifest
from bondsmith.runners.javascript.syntax import SUFFIXES
from bondsmith.runners.proposal import Proposal, RepoFiles, in_test_folder, is_foreign
from bondsmith.runners.tree import parents

MAX_FILES_READ = 50
COMMANDS = {
    "vitest": r"(?<![\w.@-])vitest(?![\w-])",
    "jest": r"(?<![\w.@-])jest(?![\w-])|\b(react-scripts|craco) test\b",
    "node": r"\b(node|tsx)\b[^&|;\n]* --test(?![\w-])",
}
_MODULES = {"vitest": "vitest", "jest": "@jest/globals", "node": "node:test"}
_DIRECT = {"vitest": "vitest run", "jest": "jest", "node": "node --test"}
_STARTS_NODE = re.compile(r"((c8|nyc) (.* )?)?(node|tsx) ")
_NOT_TESTS = re.compile(
    r"(npx |pnpm (exec )?)?((eslint|standard|ts-standard|semistandard|xo|prettier|biome|oxlint|tsd|tstyche|attw|publint"
    r"|jshint|knip|remark|codecov|coveralls|snazzy|installed-check)\b|(vue-)?tsc\b.*--noEmit)"
)
_OTHER_RUNNERS = re.compile(r"(.* )?(mocha|ava|tap|tape|jasmine|karma|uvu)( |$)")
_TEST_FILE = re.compile(r"(^|[/._-])(test|spec)\.[cm]?[jt]sx?$|(^|/)(__tests__/|test-[^/]*$)")


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


@dataclass(frozen=True)
class Package:
    manifest: Manifest
    tests: tuple[str, ...]  # its test files, with those of the members that it runs

    def propose(self) -> Iterator[Proposal]:
        """A Gate for each runner in its test script. One that Bondsmith cannot read is judged by its exit code."""
        manifest = self.manifest
        runners = _scripted(manifest) or [*filter(None, [self._imported() or self._depended_on()])]
        if not runners or (manifest.is_workspace and not self.tests and not _scripted(manifest)):
            return
        gate = Proposal(runners[0], "", manifest.folder, "test", manifest.install, bool(self.tests), manifest.has(NAME))
        yield from (replace(gate, tool=runner, run=self._run(runner)) for runner in runners)
        for step in filter(_OTHER_RUNNERS.match, manifest.steps("test")) if _scripted(manifest) else ():
            yield replace(gate, role="suite", run=manifest.script_for(step) or f"npx --no-install {step}")

    def _run(self, runner: str) -> str:
        """Without the linters and other runners of a test script: one that fails would keep this one from starting."""
        manifest, steps = self.manifest, self.manifest.steps("test")
        own = [step for step in steps if _runner_of(step) == runner]
        if not (own := own or [step for step in steps if runner == "node" and _STARTS_NODE.match(step)]):
            return _DIRECT[runner]
        kept = [step for step in steps[: steps.index(own[-1]) + 1] if step in own or _prepares(step)]
        if kept == steps:
            return f"{manifest.manager} test"
        return " && ".join(manifest.script_for(step) or step for step in kept)

    def _imported(self) -> str | None:
        text = "\n".join(map(self.manifest.site.tree.text, self.tests[:MAX_FILES_READ])).replace('"', "'")
        return next((runner for runner, module in _MODULES.items() if f"'{module}'" in text), None)

    def _depended_on(self) -> str | None:
        """A package with no tests yet can have node's own with nothing to install."""
        manifest = self.manifest
        if any(map(_OTHER_RUNNERS.match, manifest.steps("test"))):
            return None
        known = {*manifest.root.dependencies, *manifest.dependencies, *manifest.data}
        found = next((name for name in ("vitest", "jest") if name in known), None)
        return found or (None if self.tests or not manifest.has(NAME) else "node")


def _runner_of(step: str) -> str | None:
    found = (runner for runner, command in COMMANDS.items() if re.search(command, step))
    return None if _NOT_TESTS.match(step) else next(found, None)


def _prepares(step: str) -> bool:
    return not (_runner_of(step) or _NOT_TESTS.match(step) or _OTHER_RUNNERS.match(step))


def _scripted(manifest: Manifest) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_runner_of, manifest.steps("test")))))


@lru_cache(maxsize=2)
def packages(site: RepoFiles) -> tuple[Package, ...]:
    """Each test file belongs to the nearest package around it, or to its workspace if that runs them all at once."""
    manifests = (Manifest(site, folder) for folder in site.projects([NAME]))
    owners = {each.folder: each.root.folder if _runs_members(each.root) else each.folder for each in manifests}
    owned: dict[str, list[str]] = {owner: [] for owner in owners.values()}
    for path in site.tree.under(".", SUFFIXES):
        if (is_test_file(path) or in_test_folder(path)) and not is_foreign(path):
            owned.setdefault(next((owners[each] for each in parents(path) if each in owners), "."), []).append(path)
    return tuple(Package(Manifest(site, folder), tuple(tests)) for folder, tests in owned.items())


def _runs_members(root: Manifest) -> bool:
    return root.is_workspace and bool(_scripted(root))
