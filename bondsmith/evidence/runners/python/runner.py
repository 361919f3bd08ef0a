"""What pytest and unittest have in common."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from bondsmith.evidence.runners.port import Canary, Declared, Regions, Runner
from bondsmith.evidence.runners.python import doctests
from bondsmith.evidence.runners.python.canary import with_canary
from bondsmith.evidence.runners.python.declared import Module
from bondsmith.evidence.runners.python.identity import Identifier
from bondsmith.evidence.runners.python.modules import Follower, Importer
from bondsmith.evidence.runners.python.project import is_test_module
from bondsmith.evidence.runners.script import Script
from bondsmith.evidence.runners.site import in_test_folder, is_sample
from bondsmith.evidence.runners.tree import Tree
from bondsmith.proof.results import SEPARATOR, TestResult

# A virtual environment that set-up made comes first, and else the user's own, which git does not hold.
_VENV = """\
for venv in "$PWD/.venv" "$BONDSMITH_CHECKOUT/.venv" ${BONDSMITH_ORIGIN:+"$BONDSMITH_ORIGIN/$BONDSMITH_PROJECT/.venv" \\
    "$BONDSMITH_ORIGIN/$BONDSMITH_PROJECT/venv" "$BONDSMITH_ORIGIN/.venv" "$BONDSMITH_ORIGIN/venv"}; do
  if [ -x "$venv/bin/%s" ]; then PATH=$venv/bin:$PATH; break; fi
done"""


class PythonRunner(Runner):
    suffixes = (".py",)
    test_paths = ("tests/", "test/", "/testing/", "test_*.py", "*_test.py", "tests.py", "/test.py", "__snapshots__/")
    bending = ("PYTHONPATH", "PYTHONOPTIMIZE", "PYTHONWARNINGS", "PYTHONPYCACHEPREFIX", "PYTHONSAFEPATH", "PYTHONINSPECT")
    caches = ("__pycache__/", "*.pyc", ".coverage", ".coverage.*", ".hypothesis/", ".mypy_cache/", ".ruff_cache/", "*.egg-info/")
    program: ClassVar[str]  # what a virtual environment must have to be of use
    plain_tests: ClassVar[bool]

    def declared(self, path: str, tree: Tree) -> tuple[Declared, ...]:
        if not path.endswith(".py"):
            return ()
        found = list(doctests.Doctests().declared(tree.source(path))) if self._has_doctests(path, tree) else []
        if self.is_test(path):
            found += Module(path, tree, is_test_module(path), self.plain_tests, lambda word: self._uses(word, path, tree)).tests()
        elsewhere = not self.owns(path) or is_sample(path.removeprefix(f"{self.gate.cwd}/"))
        return tuple(replace(test, expected=False) if elsewhere else test for test in found)

    def regions(self, path: str, tree: Tree) -> Regions | None:
        return doctests.Doctests() if path.endswith(".py") and self._has_doctests(path, tree) else None

    def canary(self, like: TestResult, token: str, tree: Tree) -> Canary | None:
        titles = like.name.split(SEPARATOR)
        if not like.file.endswith(".py") or like.file not in tree or not titles[-1].isidentifier():
            return None
        if titles[0] == "doctest":
            return self._doctest_canary(like.file, token, tree)
        content = with_canary(tree.read(like.file) or b"", titles, token) if self.is_test(like.file) else None
        return Canary(like.file, content) if content else None

    def imports(self, path: str, tree: Tree) -> frozenset[str]:
        return Importer(path, tree).files() if path.endswith(".py") else frozenset()

    def follow(self, path: str, renames: Mapping[str, str], old: Tree, new: Tree) -> tuple[str, bytes]:
        if path.endswith(".py") and any(each.endswith(".py") for each in renames):
            return path, Follower(path, renames, old, new).content()
        return super().follow(path, renames, old, new)

    def named_like_tests(self, tree: Tree) -> Iterator[str]:
        """Such as ab_test.py: it is outside the test folders, holds no test, and code imports it."""
        sources = tree.under(self.gate.cwd, self.suffixes)
        for path in sources:
            if is_test_module(path) and not in_test_folder(path) and b"def test" not in tree.source(path):
                stem = path.rpartition("/")[2].removesuffix(".py").encode()
                users = (each for each in sources if stem in tree.source(each) and not self.is_test(each))
                if any(path in self.imports(each, tree) for each in users):
                    yield path

    @abstractmethod
    def _has_doctests(self, path: str, tree: Tree) -> bool:
        """Whether the Gate runs the examples in this file's docstrings."""

    def _doctest_canary(self, file: str, token: str, tree: Tree) -> Canary | None:
        example = f'def check_{token}():\n    """\n    >>> 1\n    2\n    """\n'
        return Canary(file, (tree.read(file) or b"") + f"\n\n{example}".encode())

    def _uses(self, word: str, path: str, tree: Tree) -> bool:
        others = (each for each in tree.under(self.gate.cwd, (".py",)) if each != path and self.is_test(each))
        pattern = re.compile(rb"(import\s[^\n]*|from\s[\w.]*|[(,.]\s*)\b%s\b" % re.escape(word.encode()))
        return any(word.encode() in tree.source(each) and pattern.search(tree.source(each)) for each in others)

    def _arm(self, script: Script, canaries: Sequence[str], alone: bool) -> None:
        script.export("BONDSMITH_PROJECT", self.gate.cwd)
        script.add(_VENV % self.program)
        script.carry("python_site.py", "sitecustomize.py")
        script.carry("python_report.py", "bondsmith_report.py")
        script.carry(f"python_{self.name}.py", f"bondsmith_{self.name}.py")
        script.write("canaries.json", json.dumps([list(canaries), alone]))
        script.add('export PYTHONPATH="$BONDSMITH_SHIMS${PYTHONPATH:+:$PYTHONPATH}"')

    def _parse(self, report: bytes, tree: Tree) -> Iterable[TestResult]:
        return Identifier(tree, self.gate.cwd).results(report)
