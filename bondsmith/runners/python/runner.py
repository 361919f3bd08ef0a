"""What pytest and unittest have in common."""

import json
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import ClassVar

from bondsmith.facts.results import DOCTEST, SEPARATOR, TestResult
from bondsmith.runners.port import Canary, Declared, Regions, Runner
from bondsmith.runners.python import doctests
from bondsmith.runners.python.canary import with_canary, with_doctest_canary
from bondsmith.runners.python.declared import Module
from bondsmith.runners.python.identity import Identifier
from bondsmith.runners.python.modules import Follower, Importer
from bondsmith.runners.python.project import is_test_module
from bondsmith.runners.script import Script
from bondsmith.runners.tree import Tree

# A project's virtual environment is used as if it were active.
_VENV = """\
for venv in "$PWD/.venv" "$PWD/venv" "$BONDSMITH_CHECKOUT/.venv" "$BONDSMITH_CHECKOUT/venv"; do
  if [ -x "$venv/bin/%s" ]; then PATH=$venv/bin:$PATH; break; fi
done"""


class PythonRunner(Runner):
    suffixes = (".py",)
    test_paths: ClassVar[tuple[str, ...]] = (
        "tests/",
        "test/",
        "/testing/",
        "test_*.py",
        "*_test.py",
        "tests.py",
        "/test.py",
        "__snapshots__/",
        "testdata/",
        "test_data/",
    )
    dropped_variables: ClassVar[tuple[str, ...]] = (
        "PYTHONOPTIMIZE",
        "PYTHONWARNINGS",
        "PYTHONPYCACHEPREFIX",
        "PYTHONSAFEPATH",
        "PYTHONINSPECT",
    )
    caches: ClassVar[tuple[str, ...]] = (
        "__pycache__/",
        "*.pyc",
        ".coverage",
        ".coverage.*",
        ".hypothesis/",
        ".mypy_cache/",
        ".ruff_cache/",
        "*.egg-info/",
    )
    search_paths = ("PYTHONPATH", "MYPYPATH")
    loose_names = r"(test_.*|.*_test)\.py"
    test_sign = rb"def test"
    program: ClassVar[str]  # what a virtual environment must have to be of use
    plain_tests: ClassVar[bool]

    def _declared(self, path: str, tree: Tree) -> Iterable[Declared]:
        found = list(doctests.Doctests().declared(tree.source(path))) if self._has_doctests(path, tree) else []
        if self.is_test(path):
            used, shared = partial(self._used_elsewhere, path=path, tree=tree), partial(self._is_shared, path, tree)
            found += Module(path, tree, is_test_module(path), self.plain_tests, used, shared, self._names(tree)).tests()
        return found

    def _names(self, tree: Tree) -> tuple[str, ...]:
        """The prefixes or globs that make a function a test."""
        return ("test",)

    def regions(self, path: str, tree: Tree) -> Regions | None:
        return doctests.Doctests() if path.endswith(".py") and self._has_doctests(path, tree) else None

    def canary(self, like: TestResult, token: str, tree: Tree) -> Canary | None:
        titles = like.name.split(SEPARATOR)
        if not like.file.endswith(".py") or not (source := tree.read(like.file)):
            return None
        if like.name.startswith(DOCTEST):
            return Canary(like.file, with_doctest_canary(source, token))
        content = with_canary(source, titles, token) if self.is_test(like.file) and titles[-1].isidentifier() else None
        return Canary(like.file, content) if content else None

    def imports(self, path: str, tree: Tree) -> frozenset[str]:
        return Importer(path, tree).files() if path.endswith(".py") else frozenset()

    def follow(self, path: str, renames: Mapping[str, str], old: Tree, new: Tree) -> tuple[str, bytes]:
        if path.endswith(".py") and any(each.endswith(".py") for each in renames):
            return path, Follower(path, renames, old, new).content()
        return super().follow(path, renames, old, new)

    @abstractmethod
    def _has_doctests(self, path: str, tree: Tree) -> bool:
        """Whether the Gate runs the examples in this file's docstrings."""

    def _arm(self, script: Script, canaries: Sequence[str], alone: bool) -> None:
        script.add('export BONDSMITH_PROJECT="$(pwd -P)"')
        script.add(_VENV % self.program)
        script.carry("python_site.py", "sitecustomize.py")
        script.carry("python_report.py", "bondsmith_report.py")
        script.carry(f"python_{self.name}.py", f"bondsmith_{self.name}.py")
        script.write("canaries.json", json.dumps([list(canaries), alone]))
        script.add('export PYTHONPATH="$BONDSMITH_SHIMS${PYTHONPATH:+:$PYTHONPATH}"')

    def _parse(self, report: bytes, tree: Tree) -> Iterable[TestResult]:
        return Identifier(tree, self.gate.cwd).results(report)
