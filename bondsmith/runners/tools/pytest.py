"""pytest."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from bondsmith.facts.results import within
from bondsmith.runners.languages.python.doctests import TextDoctests
from bondsmith.runners.languages.python.gate import proposals
from bondsmith.runners.languages.python.runner import PythonRunner
from bondsmith.runners.port import Regions
from bondsmith.runners.proposal import Proposal, RepoFiles
from bondsmith.runners.script import Script
from bondsmith.runners.tables import INI, TOML, Tables
from bondsmith.runners.tree import Tree, join, parents

_TABLES = {
    "pyproject.toml": Tables(TOML, (("tool", "pytest"),)),
    "setup.cfg": Tables(INI, (("tool:pytest",),)),
    "tox.ini": Tables(INI, (("pytest",),)),
}
_CONFIG_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_DOCTEST_GLOB = re.compile(r"""--doctest-glob[=\s,\\"']+([^\s,\\"']+)""")
_FUNCTIONS = re.compile(r"^python_functions\s*=\s*(\[[^\]]*|.*(?:\n[ \t]+\S+[ \t]*$)*)", re.M)


class Pytest(PythonRunner):
    name = program = "pytest"
    command = r"\bpy\.?test\b"
    config_paths = ("conftest.py", *_CONFIG_FILES)
    hooks = r"^pytest_plugins\b"
    start_error = (
        r'^((ImportError while loading conftest|ImportError: Error importing plugin "(?!bondsmith)'
        r"|Traceback (?=.*/pytest_django/.*^(?:ImportError|ModuleNotFoundError|AttributeError): )"
        r"|ERROR: while parsing the following warning configuration).*)"
    )
    dropped_variables = (
        *PythonRunner.dropped_variables,
        *("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTEST_CURRENT_TEST"),
    )
    caches = (*PythonRunner.caches, ".pytest_cache/", ".benchmarks/")
    plain_tests = True
    narrows = lists = shares_a_process = True

    @classmethod
    def detect(cls, repo: RepoFiles) -> Iterator[Proposal]:
        return (each for each in proposals(repo) if each.tool == cls.name)

    def leaving_out(self, folders: Sequence[str]) -> str:
        ignored = f" {shlex.join(_ignoring(folders, self.gate.cwd))}"
        return re.sub(r"(?<!\))$", lambda _: ignored, self.gate.run)

    def regions(self, path: str, tree: Tree) -> Regions | None:
        name = path.rpartition("/")[2]
        if name in _TABLES or name.endswith(self.suffixes):
            return _TABLES.get(name) or super().regions(path, tree)
        globs = _DOCTEST_GLOB.findall(self._options(tree))
        return TextDoctests() if any(fnmatchcase(each, glob) for glob in globs for each in (name, path)) else None

    def _has_doctests(self, path: str, tree: Tree) -> bool:
        return "--doctest-modules" in self._options(tree)

    def _names(self, tree: Tree) -> tuple[str, ...]:
        """Adds `python_functions` to the usual prefix, which stays so that narrowing the option hides no test."""
        given = " ".join(_FUNCTIONS.findall(_config(tree, self.gate.cwd)))
        return (*super()._names(tree), *re.findall(r"[\w*?]+", given))

    def _options(self, tree: Tree) -> str:
        recipes = tree.text(join(self.gate.cwd, "Makefile")) if "make" in self.gate.run else ""
        return f"{self.gate.run} {self.gate.env} {re.sub('#.*', '', recipes)} {_config(tree, self.gate.cwd)}"

    def _prepare(self, script: Script) -> None:
        """Adds the plug-in through PYTHONPATH, and options that do most of its work if a command replaces that."""
        super()._prepare(script)
        script.carry("python_pytest.py", "bondsmith_pytest.py")
        self._prepare_by_files(script, "pytest_files")
        script.add('mkdir "$BONDSMITH_SHIMS/bondsmith_shim-0.dist-info"')
        script.write("bondsmith_shim-0.dist-info/METADATA", "Metadata-Version: 2.1\nName: bondsmith-shim\nVersion: 0\n")
        script.write("bondsmith_shim-0.dist-info/entry_points.txt", "[pytest11]\nbondsmith = bondsmith_pytest\n")
        script.export("BONDSMITH_PYTEST", " --continue-on-collection-errors --maxfail=0")
        if not self.gate.writes_report:
            script.add("""BONDSMITH_PYTEST="$BONDSMITH_PYTEST '--junitxml=$BONDSMITH_RESULTS.xml'\"""")
        script.add('export PYTEST_ADDOPTS="$PYTEST_ADDOPTS$BONDSMITH_PYTEST"')


def _ignoring(folders: Iterable[str], cwd: str) -> list[str]:
    return [f"--ignore={folder.removeprefix(f'{cwd}/')}" for folder in folders if within(folder, cwd)]


@lru_cache(maxsize=8)
def _config(tree: Tree, cwd: str) -> str:
    """The text of the files that may hold its options, less comments."""
    files = (join(folder, name) for folder in (cwd, *parents(cwd)) for name in (*_CONFIG_FILES, *_TABLES))
    return re.sub(r"#.*|\r", "", "\n".join(map(tree.text, files)))


RUNNER = Pytest
