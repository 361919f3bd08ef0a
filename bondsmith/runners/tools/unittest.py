"""Python's own unittest, also as Django runs it."""

from collections.abc import Iterator
from functools import lru_cache

from bondsmith.runners.languages.python.gate import proposals
from bondsmith.runners.languages.python.imports import Importer
from bondsmith.runners.languages.python.runner import PythonRunner
from bondsmith.runners.proposal import Proposal, RepoFiles
from bondsmith.runners.script import Script
from bondsmith.runners.tree import Tree


class Unittest(PythonRunner):
    name = "unittest"
    command = r"-m\s*unittest\b|(\bmanage\.py|-m\s*django|\bdjango-admin)\s+test\b"
    # Django loads the tests' own settings, models and URLs before it runs any.
    start_error = (
        r"\A(?=.*(?:unittest|/django/|SystemCheckError))"
        r".*?^(Traceback .*^(?:ImportError|ModuleNotFoundError|SyntaxError): .*"
        r"|Traceback .*/django/.*^(?:AttributeError|TypeError|NameError|django\.core\.exceptions\.\w+): .*"
        r"|SystemCheckError: .*)"
    )
    program = "python"
    plain_tests = False
    narrows = lists = shares_a_process = True

    @classmethod
    def detect(cls, repo: RepoFiles) -> Iterator[Proposal]:
        return (each for each in proposals(repo) if each.tool == cls.name)

    def _has_doctests(self, path: str, tree: Tree) -> bool:
        return path in _with_doctests(self, tree)

    def _prepare(self, script: Script) -> None:
        super()._prepare(script)
        script.carry("python_unittest.py", "bondsmith_unittest.py")
        self._prepare_by_files(script, "unittest_files")
        script.export("BONDSMITH_UNITTEST", "1")
        for program in ("python", "python3"):
            script.intercept(program, "python.sh")


@lru_cache(maxsize=8)
def _with_doctests(runner: Unittest, tree: Tree) -> frozenset[str]:
    """The modules that a test file with a `DocTestSuite` imports."""
    tests = (path for path in tree.under(runner.gate.cwd, (".py",)) if runner.is_test(path))
    loaders = (path for path in tests if b"DocTestSuite" in tree.source(path))
    return frozenset(module for path in loaders for module in Importer(path, tree).files())


RUNNER = Unittest
