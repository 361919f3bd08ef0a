"""Where a Python project's dependencies come from: the user's own environment, uv, poetry or pip."""

import ast
import posixpath
import re
import shlex
import subprocess
from dataclasses import dataclass
from functools import cached_property

from bondsmith.runners.proposal import Install, RepoFiles
from bondsmith.runners.python.syntax import parse
from bondsmith.runners.tables import INI, TOML, Data, table
from bondsmith.runners.tree import join, parents

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "requirements.txt", "manage.py")
PROBE_SECONDS = 60
_REQUIREMENTS = re.compile(r"(requirements([-_/](dev|tests?|testing))?|(dev|tests?)[-_/]requirements)\.txt")
_UNCONDITIONAL = re.compile(r"\s*(\w[\w.-]*)(\s*$|[\s\[<>=~!(][^;]*$)")
_FOR_TESTS = ("test", "tests", "testing")
_EXTRAS = ("project", "optional-dependencies")
_PROBE = "import importlib.metadata as m, sys; [m.version(name) for name in sys.argv[1:]]"
# Each would otherwise install into the user's active environment.
_UV = "env -u VIRTUAL_ENV -u UV_PROJECT_ENVIRONMENT uv"
_POETRY = "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true poetry"


@dataclass(frozen=True)
class Environment:
    site: RepoFiles
    folder: str
    needs_pytest: bool

    @cached_property
    def install(self) -> Install:
        return self._with_uv() or self._with_poetry() or self._with_pip()

    @property
    def python(self) -> str:
        return "python" if self.install.run or self._has_venv or self.site.program("python") else "python3"

    def tool(self, name: str) -> str:
        """How a Gate that is not a test Gate starts a program of this environment."""
        folders = [self.install.folder] if self.install.run else [self.folder, "."]
        for venv in (join(folder, each) for folder in folders for each in (".venv", "venv")):
            if self.site.local(join(venv, "bin", name)) or (self.install.run and self._declares(name)):
                return join(posixpath.relpath(f"/{venv}", f"/{self.folder}"), "bin", name)
        return name

    @cached_property
    def pyproject(self) -> Data:
        return TOML.read(join(self.folder, "pyproject.toml"), self.site.tree)

    @cached_property
    def requirements(self) -> list[str]:
        names = (path.removeprefix(f"{self.folder}/") for path in self.site.tree.under(self.folder, (".txt",)))
        return sorted(filter(_REQUIREMENTS.fullmatch, names))

    def has(self, name: str) -> bool:
        return join(self.folder, name) in self.site.tree

    def text(self, *names: str) -> str:
        return "\n".join(self.site.tree.text(join(self.folder, name)) for name in names)

    def _with_uv(self) -> Install | None:
        around = (self.folder, *parents(self.folder))
        root = next((each for each in around if join(each, "uv.lock") in self.site.tree), None)
        if not (root or "uv" in table(self.pyproject, "tool")) or not self.site.program("uv"):
            return None
        if root and table(TOML.read(join(root, "pyproject.toml"), self.site.tree), "tool", "uv", "workspace"):
            flags = " --all-packages --all-extras --all-groups"
        else:
            flags = self._flags("--extra", *_EXTRAS) + self._flags("--group", "dependency-groups")
        run = f"{_UV} sync{' --frozen' * bool(root)}{flags}"
        return self._locked(root or self.folder, "uv.lock", run, "uv pip install --python .venv")

    def _with_poetry(self) -> Install | None:
        if not (self.has("poetry.lock") or table(self.pyproject, "tool", "poetry")) or not self.site.program("poetry"):
            return None
        flags = self._flags("--with", "tool", "poetry", "group") + self._flags("--extras", *_EXTRAS)
        run = f"{_POETRY} install --no-interaction{flags}"
        return self._locked(self.folder, "poetry.lock", run, ".venv/bin/python -m pip install")

    def _locked(self, folder: str, lock: str, run: str, pip: str) -> Install:
        """A pytest that is not declared would be found on PATH, and would run another checkout's code."""
        if self._has_venv and self.site.can_borrow(join(folder, lock)):
            return Install()
        if self.needs_pytest and not self._declares("pytest"):
            run += f" && {pip} pytest"
        return self._into_venv(folder, run, lock)

    def _with_pip(self) -> Install:
        """Nothing, where the user's own environment has all that the project names."""
        if self._has_venv or self._is_installed():
            return Install()
        words = [word for name in self.requirements for word in ("-r", name)] + ["pytest"] * self.needs_pytest
        groups = table(self.pyproject, "dependency-groups")
        words += [each for name in self._for_tests("dependency-groups") for each in strings(groups[name])]
        if "project" in self.pyproject or "build-system" in self.pyproject or self.has("setup.py"):
            words += ["-e", f".[{extras}]" if (extras := ",".join(self._for_tests(*_EXTRAS))) else "."]
        run = f"python3 -m venv .venv && .venv/bin/python -m pip install --quiet {shlex.join(words)}"
        return self._into_venv(self.folder, run, "setup.py", "setup.cfg", *self.requirements)

    def _into_venv(self, folder: str, run: str, *files: str) -> Install:
        watched = (join(folder, name) for name in ("pyproject.toml", *files))
        return Install(folder, run, tuple(path for path in watched if path in self.site.tree), (join(folder, ".venv"),))

    def _declares(self, name: str) -> bool:
        return bool(re.search(rf"""(["']|^){name}\s*["'<>=~\[]""", self.text("pyproject.toml"), re.M))

    def _for_tests(self, *key: str) -> list[str]:
        """The extras or groups that hold what tests need."""
        found = table(self.pyproject, *key)
        named = [name for name in found if name in _FOR_TESTS or "pytest" in str(found[name])]
        return [name for name in named if name in _FOR_TESTS] or named[:1]

    def _flags(self, flag: str, *key: str) -> str:
        return "".join(f" {flag} {shlex.quote(name)}" for name in self._for_tests(*key))

    @property
    def _has_venv(self) -> bool:
        program = "pytest" if self.needs_pytest else "python"
        venvs = (join(folder, name) for folder in (self.folder, ".") for name in (".venv", "venv"))
        return any(self.site.local(join(venv, "bin", program)) for venv in venvs)

    def _is_installed(self) -> bool:
        wanted = [found[1] for line in self._dependencies() if (found := _UNCONDITIONAL.match(line))]
        wanted += ["pytest"] * self.needs_pytest
        if not wanted or not (python := self.site.program("python") or self.site.program("python3")):
            return True
        try:
            argv, cwd = [python, "-c", _PROBE, *wanted], self.site.working_tree
            ended = subprocess.run(argv, env=self.site.env, cwd=cwd, capture_output=True, timeout=PROBE_SECONDS)
        except (OSError, subprocess.TimeoutExpired):
            return False
        return not ended.returncode

    def _dependencies(self) -> list[str]:
        """A plug-in such as pytest-cov is left out of an extra's: most suites run without it."""
        options = table(INI.read(join(self.folder, "setup.cfg"), self.site.tree), "options")
        extras = (each for name in _FOR_TESTS for each in strings(table(self.pyproject, *_EXTRAS).get(name)))
        return [
            *strings(table(self.pyproject, "project").get("dependencies")),
            *(each for each in extras if not each.startswith(("pytest-", "coverage"))),
            *(name for name in table(self.pyproject, "tool", "poetry", "dependencies") if name != "python"),
            *f"{self.text('requirements.txt')}\n{options.get('install_requires', '')}".splitlines(),
            *_install_requires(self.site.tree.source(join(self.folder, "setup.py"))),
        ]


def _install_requires(setup: bytes) -> list[str]:
    given = (node for node in ast.walk(parse(setup).module) if isinstance(node, ast.keyword))
    lists = (node.value for node in given if node.arg == "install_requires" and isinstance(node.value, ast.List))
    return strings([each.value for found in lists for each in found.elts if isinstance(each, ast.Constant)])


def strings(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []
