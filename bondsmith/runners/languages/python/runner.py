"""What every tool that runs Python's tests has in common."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import ClassVar

from tree_sitter import Node

from bondsmith.facts.edits import SourceTest
from bondsmith.facts.results import DOCTEST, SEPARATOR, TestResult
from bondsmith.runners import causes
from bondsmith.runners.languages.python import doctests
from bondsmith.runners.languages.python.canary import with_canary, with_doctest_canary
from bondsmith.runners.languages.python.declared import Module
from bondsmith.runners.languages.python.following import Follower
from bondsmith.runners.languages.python.imports import Importer
from bondsmith.runners.languages.python.projects import MANIFESTS, Environment, is_test_module
from bondsmith.runners.languages.python.results import PythonMatcher
from bondsmith.runners.languages.python.syntax import hides_code_in_its_encoding, parse
from bondsmith.runners.port import Canary, Regions, Runner
from bondsmith.runners.proposal import Linter, RepoFiles
from bondsmith.runners.script import Script
from bondsmith.runners.selection import APART, PART
from bondsmith.runners.syntax import normalized, parts
from bondsmith.runners.tree import Tree

# A project's virtual environment is used as if it were active.
_VENV = """\
for venv in "$PWD/.venv" "$PWD/venv" "$BONDSMITH_CHECKOUT/.venv" "$BONDSMITH_CHECKOUT/venv"; do
  if [ -x "$venv/bin/%s" ]; then PATH=$venv/bin:$PATH; break; fi
done"""
_ONLY_NAMING = ("_definition", "import_statement", "import_from_statement")
_HARMLESS = re.compile(r"""\w+ [=:] |["']|if __name__ ==|if (\w+ \. )?TYPE_CHECKING""")


class PythonRunner(Runner):
    suffixes = (".py",)
    project_files = MANIFESTS
    script_files: ClassVar = {r"\btox\b": "tox.ini"}
    test_paths = (
        *("tests/", "test/", "/testing/", "__snapshots__/", "testdata/", "test_data/"),
        *("test_*.py", "*_test.py", "tests.py", "/test.py"),
    )
    dropped_variables: tuple[str, ...] = (
        *("PYTHONOPTIMIZE", "PYTHONWARNINGS", "PYTHONSAFEPATH", "PYTHONINSPECT"),
        *("PYTHONPYCACHEPREFIX", "UV_PROJECT_ENVIRONMENT"),
    )
    caches: tuple[str, ...] = (
        *("__pycache__/", "*.pyc", "*.egg-info/"),
        *(".coverage", ".coverage.*", ".hypothesis/", ".mypy_cache/", ".ruff_cache/"),
    )
    program_folders = (".venv/bin", "venv/bin")
    search_paths = ("PYTHONPATH", "MYPYPATH")
    ambiguous_names = r"(test_.*|.*_test)\.py"
    test_sign = rb"def test"
    detects_every_test = True
    signs_of_rigging = (
        r"\b_?pytest\b|\bunittest\b|\bpluggy\b|\batexit\b|\bsys\.modules\b|\bgc\.get_|\btest_|\Wtests?[/'\"]"
    )
    messages = causes.PYTHON
    package_files = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "uv.lock", "poetry.lock")
    program: ClassVar[str]  # what a virtual environment must have to be of use
    plain_tests: ClassVar[bool]  # whether it collects tests outside a TestCase

    @classmethod
    def linters(cls, repo: RepoFiles, folder: str) -> Iterable[Linter]:
        return Environment(repo, folder, () if cls.program == "python" else (cls.program,)).linters()

    def variables_by_hand(self, project: Path) -> Iterable[str]:
        has_src_layout = (project / "src").is_dir() and not (project / "src/__init__.py").exists()
        return ['PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$PWD/src"'] if has_src_layout else []

    def _declared(self, path: str, tree: Tree) -> Iterable[SourceTest]:
        found = list(doctests.Doctests().declared(tree.source(path))) if self._has_doctests(path, tree) else []
        if self.is_test(path):
            used, shared = partial(self._used_elsewhere, path=path, tree=tree), partial(self._is_shared, path, tree)
            found += Module(path, tree, is_test_module(path), self.plain_tests, used, shared, self._names(tree)).tests()
        return found

    def _is_only_tests(self, path: str, old: Tree, new: Tree) -> bool:
        """What a test file did as it loaded, it did for all tests."""
        keeps_its_effects = not self.is_test(path) or _effects(old.source(path)) <= _effects(new.source(path))
        return keeps_its_effects and super()._is_only_tests(path, old, new)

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

    def _parse(self, path: str, source: bytes) -> Node:
        return parse(source).root

    def _is_oddly_encoded(self, source: bytes) -> bool:
        return hides_code_in_its_encoding(source)

    def _test_sign(self, tree: Tree) -> bytes:
        names = "|".join(re.sub(r"[*?]", r"\\w*", name) for name in self._names(tree))
        return rf"\bdef\s+({names})|>>> ".encode()

    def _imports(self, path: str, tree: Tree) -> Iterable[str]:
        return Importer(path, tree).files()

    def _may_import(self, lines: str, path: str, tree: Tree) -> Iterable[str]:
        imports = " ".join(line for line in lines.splitlines() if "import" in line)
        return Importer(path, tree).resolve(re.findall(r"[\w.]+", imports))

    def follow(self, path: str, renames: Mapping[str, str], old: Tree, new: Tree) -> tuple[str, bytes]:
        if path.endswith(self.suffixes) or b">>> " in old.source(path):
            return path, Follower(path, renames, old, new).content()
        return path, old.read(path) or b""

    @abstractmethod
    def _has_doctests(self, path: str, tree: Tree) -> bool:
        """Whether the Gate runs the examples in this file's docstrings."""

    def _prepare(self, script: Script) -> None:
        script.add('export BONDSMITH_PROJECT="$(pwd -P)"')
        script.add(_VENV % self.program)
        script.carry("python_site.py", "sitecustomize.py")
        script.carry("python_report.py", "bondsmith_report.py")
        script.write_canaries()
        script.add('export PYTHONPATH="$BONDSMITH_SHIMS${PYTHONPATH:+:$PYTHONPATH}"')

    def _prepare_by_files(self, script: Script, shim: str) -> None:
        """Adds the tool's shim for a run of some files, or one that keeps some apart, if it is such a run."""
        files, apart = script.selection.files, script.selection.apart
        script.export("BONDSMITH_BY_FILES", PART if files is not None else APART if apart is not None else "")
        if (files, apart) != (None, None):
            script.write_files()
            script.write("only_tests.json", json.dumps(list(filter(self.is_test, apart or ()))))
            for name in ("state", "files", shim):
                script.carry(f"python_{name}.py", f"bondsmith_{name}.py")

    def _results(self, report: bytes, tree: Tree) -> Iterable[TestResult]:
        return PythonMatcher(tree, self.gate.cwd).results(report)


def _effects(source: bytes) -> set[str]:
    """The statements of a module that may do more than give it a name."""
    acting = (each for each in parts(parse(source).root) if not each.type.endswith(_ONLY_NAMING))
    return {found for each in acting if not _HARMLESS.match(found := normalized(each))}
