"""Finds the packages of a repo, and the runner and test command of each."""

import re
from dataclasses import dataclass
from functools import lru_cache

from bondsmith.evidence.runners.javascript.manifest import NAME, Manifest
from bondsmith.evidence.runners.javascript.syntax import SUFFIXES
from bondsmith.evidence.runners.site import Proposal, Site, in_test_folder, is_foreign
from bondsmith.evidence.runners.tree import parents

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
_OTHER_RUNNERS = re.compile(r"\b(mocha|ava|tap|tape|jasmine|karma|uvu)\b")
_TEST_FILE = re.compile(r"(^|[/._-])(test|spec)\.[cm]?[jt]sx?$|(^|/)(__tests__/|test-[^/]*$)")


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


@dataclass(frozen=True)
class Package:
    manifest: Manifest
    tests: tuple[str, ...]  # its test files, with those of the members that it runs

    def propose(self) -> Proposal | None:
        manifest = self.manifest
        runner = _scripted(manifest) or self._imported() or self._depended_on()
        if not runner or (manifest.is_workspace and not self.tests and not _scripted(manifest)):
            return None
        has_tests, has_manifest = bool(self.tests), manifest.has(NAME)
        return Proposal(runner, self._run(runner), manifest.folder, "test", manifest.install, has_tests, has_manifest)

    def _run(self, runner: str) -> str:
        """Without the linters that a test script often has, and what follows the tests: either may stop at a canary."""
        steps = self.manifest.steps("test")
        starts = [step for step in steps if re.search(COMMANDS[runner], step)]
        if not (starts := starts or [step for step in steps if runner == "node" and _STARTS_NODE.match(step)]):
            return _DIRECT[runner]
        kept = [step for step in steps[: steps.index(starts[-1]) + 1] if step in starts or not _NOT_TESTS.match(step)]
        return f"{self.manifest.manager} test" if kept == steps else " && ".join(kept)

    def _imported(self) -> str | None:
        text = "\n".join(map(self.manifest.site.tree.text, self.tests[:MAX_FILES_READ])).replace('"', "'")
        return next((runner for runner, module in _MODULES.items() if f"'{module}'" in text), None)

    def _depended_on(self) -> str | None:
        """A package with no tests yet can have node's own with nothing to install."""
        manifest = self.manifest
        if _OTHER_RUNNERS.search(" ".join(manifest.steps("test"))):
            return None
        known = {*manifest.root.dependencies, *manifest.dependencies, *manifest.data}
        found = next((name for name in ("vitest", "jest") if name in known), None)
        return found or (None if self.tests or not manifest.has(NAME) else "node")


def _scripted(manifest: Manifest) -> str | None:
    script = " && ".join(step for step in manifest.steps("test") if not _NOT_TESTS.match(step))
    return next((runner for runner, command in COMMANDS.items() if re.search(command, script)), None)


@lru_cache(maxsize=2)
def packages(site: Site) -> tuple[Package, ...]:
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
