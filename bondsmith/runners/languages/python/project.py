"""Finds the Python projects of a repo, and the tests of each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from bondsmith.runners.languages.python.environment import MANIFESTS, Environment, strings
from bondsmith.runners.paths import is_foreign
from bondsmith.runners.proposal import Proposal, RepoFiles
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
    repo: RepoFiles
    folder: str
    modules: tuple[str, ...] = ()  # its files with tests
    has_manifest: bool = True

    @cached_property
    def environment(self) -> Environment:
        return Environment(self.repo, self.folder, ("pytest",) if self.uses_pytest else ())

    @cached_property
    def uses_pytest(self) -> bool:
        """Whether anything points to pytest, which also runs unittest's tests."""
        tree, files = self.repo.tree, Environment(self.repo, self.folder)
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
def projects(repo: RepoFiles) -> tuple[Project, ...]:
    """Finds the projects. Each test module belongs to the nearest one around it."""
    folders = [folder for folder in repo.projects(MANIFESTS) if folder == "." or _stands_alone(folder, repo)]
    owned: dict[str, list[str]] = {}
    for path in _test_modules(repo):
        owned.setdefault(next((each for each in parents(path) if each in folders), "."), []).append(path)
    if owned:
        return tuple(Project(repo, folder, tuple(modules), folder in folders) for folder, modules in owned.items())
    if not folders and any(not is_foreign(path) for path in repo.tree.under(".", (".py",))):
        return (Project(repo, ".", has_manifest=False),)
    return tuple(Project(repo, folder) for folder in (["."] if "." in folders else folders))


def _test_modules(repo: RepoFiles) -> Iterator[str]:
    named = (path for path in repo.tree.files if _MAY_HAVE_TESTS.search(path) and not is_foreign(path))
    return (path for path in named if b"def test" in repo.tree.source(path))


def _stands_alone(folder: str, repo: RepoFiles) -> bool:
    """Whether a folder is neither a package nor one that the root's `testpaths` already runs."""
    pytest = table(TOML.read("pyproject.toml", repo.tree), "tool", "pytest")
    options = table(INI.read("pytest.ini", repo.tree), "pytest") or table(pytest, "ini_options") or pytest
    listed = options.get("testpaths")
    tops = {join(path).partition("/")[0] for path in (listed.split() if isinstance(listed, str) else strings(listed))}
    return folder.partition("/")[0] not in tops and join(folder, "__init__.py") not in repo.tree
