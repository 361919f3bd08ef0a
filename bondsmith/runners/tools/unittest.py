"""Python's own unittest, also as Django runs it."""

import posixpath
import shlex
from collections.abc import Iterator
from functools import lru_cache

from bondsmith.facts.results import within
from bondsmith.runners.languages.python.imports import Importer
from bondsmith.runners.languages.python.projects import Project, projects
from bondsmith.runners.languages.python.runner import PythonRunner
from bondsmith.runners.proposal import Proposal, RepoFiles
from bondsmith.runners.script import Script
from bondsmith.runners.tree import Tree, folder_of, join, parents


class Unittest(PythonRunner):
    name = "unittest"
    command = r"-m\s*unittest\b|\bmanage\.py\s+test\b"
    start_error = r"\A(?=.*unittest).*?^(Traceback .*^(ImportError|ModuleNotFoundError|SyntaxError): .*)"
    program = "python"
    plain_tests = False

    @classmethod
    def detect(cls, repo: RepoFiles) -> Iterator[Proposal]:
        for project in projects(repo):
            if not project.uses_pytest:
                discover = shlex.join(["-m", cls.name, "discover", *_start(project), *_pattern(project)])
                yield project.propose(cls.name, "manage.py test" if project.environment.has("manage.py") else discover)

    def _has_doctests(self, path: str, tree: Tree) -> bool:
        return path in _with_doctests(self, tree)

    def _prepare(self, script: Script) -> None:
        super()._prepare(script)
        script.carry("python_unittest.py", "bondsmith_unittest.py")
        script.export("BONDSMITH_UNITTEST", "1")
        for program in ("python", "python3"):
            script.intercept(program, "python.sh")


def _start(project: Project) -> list[str]:
    """The `-s` option for tests in a plain folder, since discovery enters only packages."""
    tree, inside = project.repo.tree, f"{project.folder}/"
    between = (each for path in project.modules for each in parents(path) if within(each, project.folder))
    if all(each == project.folder or join(each, "__init__.py") in tree for each in between):
        return []
    start = posixpath.commonpath([folder_of(path) for path in project.modules]) or "."
    top = next(each for each in (start, *parents(start)) if each == "." or join(each, "__init__.py") not in tree)
    return [] if top == project.folder else ["-s", top.removeprefix(inside)]


def _pattern(project: Project) -> list[str]:
    return [] if all(path.rpartition("/")[2].startswith("test") for path in project.modules) else ["-p", "*test*.py"]


@lru_cache(maxsize=8)
def _with_doctests(runner: Unittest, tree: Tree) -> frozenset[str]:
    """The modules that a test file with a `DocTestSuite` imports."""
    tests = (path for path in tree.under(runner.gate.cwd, (".py",)) if runner.is_test(path))
    loaders = (path for path in tests if b"DocTestSuite" in tree.source(path))
    return frozenset(module for path in loaders for module in Importer(path, tree).files())


RUNNER = Unittest
