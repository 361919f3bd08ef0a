"""Finds the Python projects of a repo, and the tests of each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from bondsmith.runners.proposal import Proposal, RepoFiles, is_foreign
from bondsmith.runners.python.environment import MANIFESTS, Environment, strings
from bondsmith.runners.tables import INI, TOML, table
from bondsmith.runners.tree import is_under, join, parents

_MAY_HAVE_TESTS = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")
_PYTEST_STYLE = re.compile(
    rb"^(import pytest|from pytest|(async )?def test\w*\(|class Test\w*(\(\)|\(object\))?:)", re.M
)


def is_test_module(path: str) -> bool:
    return bool(re.search(r"(^|/)(test_[^/]*|[^/]*_test)\.py$", path))


@dataclass(frozen=True)
class Project:
    site: RepoFiles
    folder: str
    modules: tuple[str, ...] = ()  # its files with tests
    has_manifest: bool = True

    @cached_property
    def environment(self) -> Environment:
        return Environment(self.site, self.folder, self.uses_pytest)

    @cached_property
    def uses_pytest(self) -> bool:
        """It also runs unittest's tests, so unittest is chosen only where nothing points to pytest."""
        tree, files = self.site.tree, Environment(self.site, self.folder, False)
        configs = (path for name in ("conftest.py", "pytest.ini") for path in tree.named(name))
        if any(is_under(path, self.folder) and not is_foreign(path) for path in configs) or not self.modules:
            return True
        named = "pytest" in files.text(*MANIFESTS, "Makefile", *files.requirements)
        return named or any(_PYTEST_STYLE.search(tree.source(path)) for path in self.modules)

    def unusual_modules(self) -> list[str]:
        """Its test modules, if pytest would find none of them unless it is given their names."""
        if any(map(is_test_module, self.modules)) or "python_files" in self.environment.text(*MANIFESTS):
            return []
        return [path.removeprefix(f"{self.folder}/") for path in self.modules]

    def propose(self, runner: str, arguments: str) -> Proposal:
        run, install = f"{self.environment.python} {arguments}".strip(), self.environment.install
        return Proposal(runner, run, self.folder, "test", install, bool(self.modules), self.has_manifest)


@lru_cache(maxsize=2)
def projects(site: RepoFiles) -> tuple[Project, ...]:
    """Each test module belongs to the nearest project around it."""
    folders = [folder for folder in site.projects(MANIFESTS) if folder == "." or _stands_alone(folder, site)]
    owned: dict[str, list[str]] = {}
    for path in _test_modules(site):
        owned.setdefault(next((each for each in parents(path) if each in folders), "."), []).append(path)
    if owned:
        return tuple(Project(site, folder, tuple(modules), folder in folders) for folder, modules in owned.items())
    if not folders and any(not is_foreign(path) for path in site.tree.under(".", (".py",))):
        return (Project(site, ".", has_manifest=False),)
    return tuple(Project(site, folder) for folder in (["."] if "." in folders else folders))


def _test_modules(site: RepoFiles) -> Iterator[str]:
    named = (path for path in site.tree.files if _MAY_HAVE_TESTS.search(path) and not is_foreign(path))
    return (path for path in named if b"def test" in site.tree.source(path))


def _stands_alone(folder: str, site: RepoFiles) -> bool:
    """A package does not, nor does a folder that the root's `testpaths` already runs."""
    pytest = table(TOML.read("pyproject.toml", site.tree), "tool", "pytest")
    options = table(INI.read("pytest.ini", site.tree), "pytest") or table(pytest, "ini_options") or pytest
    listed = options.get("testpaths")
    tops = {join(path).partition("/")[0] for path in (listed.split() if isinstance(listed, str) else strings(listed))}
    return folder.partition("/")[0] not in tops and join(folder, "__init__.py") not in site.tree
