"""Finds the Python projects of a repo, and the environment in which each one's tools run."""

import re
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from bondsmith.evidence.runners.site import Install, Proposal, Site, is_foreign
from bondsmith.evidence.runners.tables import INI, TOML, Data, table
from bondsmith.evidence.runners.tree import is_under, join, parents

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "requirements.txt", "manage.py")
_TEST_MODULE = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")
_PYTEST_STYLE = re.compile(
    rb"^(import pytest|from pytest|(async )?def test\w*\(|class Test\w*(\(\)|\(object\))?:)", re.M
)
_REQUIREMENTS = re.compile(r"(requirements([-_/](dev|tests?|testing))?|(dev|tests?)[-_/]requirements)\.txt")
_FOR_TESTS = ("test", "tests", "testing", "dev")
_PROBE = """\
import importlib.metadata as m, importlib.util as u, sys
[m.version(name) for name in sys.argv[2:]]
sys.exit(not u.find_spec(sys.argv[1]))"""
_OWN_VENV = "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true"


def is_test_module(path: str) -> bool:
    return bool(re.search(r"(^|/)(test_[^/]*|[^/]*_test)\.py$", path))


@dataclass(frozen=True)
class Project:
    site: Site
    folder: str
    modules: tuple[str, ...]  # its files with tests
    has_manifest: bool = True

    @cached_property
    def pyproject(self) -> Data:
        return TOML.read(join(self.folder, "pyproject.toml"), self.site.tree)

    def has(self, name: str) -> bool:
        return join(self.folder, name) in self.site.tree

    def text(self, *names: str) -> str:
        return "\n".join(self.site.tree.text(join(self.folder, name)) for name in names)

    @cached_property
    def uses_pytest(self) -> bool:
        """It also runs unittest's tests, so unittest is chosen only where nothing points to pytest."""
        conftests = (path for path in self.site.tree.named("conftest.py") if is_under(path, self.folder))
        if (
            self.has("pytest.ini")
            or "pytest" in self.text(*_MANIFESTS, "Makefile", *self._requirements)
            or any(conftests)
        ):
            return True
        return not self.modules or any(_PYTEST_STYLE.search(self.site.tree.source(path)) for path in self.modules)

    def unusual_modules(self) -> list[str]:
        """Its test modules, if pytest would find none of them unless it is given their names."""
        unusual = not any(map(is_test_module, self.modules)) and "python_files" not in self.text(*_MANIFESTS)
        return [path.removeprefix(f"{self.folder}/") for path in self.modules] if unusual else []

    def propose(self, tool: str, arguments: str = "") -> Proposal:
        install = self._with_uv(tool) or self._with_poetry() or self._with_pip(tool)
        python = "python" if install.run or self._venv(tool) or self.site.program("python") else "python3"
        run = f"{python} -m {tool} {arguments}".strip() if tool != "manage.py" else f"{python} {tool} {arguments}"
        install = replace(install, copied=self._generated())
        return Proposal(
            tool, run, self.folder, install=install, has_tests=bool(self.modules), has_manifest=self.has_manifest
        )

    def _with_uv(self, tool: str) -> Install | None:
        root = next(
            (each for each in (self.folder, *parents(self.folder)) if join(each, "uv.lock") in self.site.tree), None
        )
        if not (root or "uv" in table(self.pyproject, "tool")) or not self.site.program("uv"):
            return None
        flags = [" --frozen"] if root else []
        if root in (None, self.folder):
            flags += [f" --extra {name}" for name in self._for_tests("project", "optional-dependencies")]
            flags += [f" --group {name}" for name in self._for_tests("dependency-groups")]
        if root and table(TOML.read(join(root, "pyproject.toml"), self.site.tree), "tool", "uv", "workspace"):
            flags = [" --frozen --all-packages --all-extras --all-groups"]
        run = f"env -u VIRTUAL_ENV -u UV_PROJECT_ENVIRONMENT uv sync{''.join(flags)}"
        return self._install(
            root or self.folder, run + self._and_pytest(tool, "uv pip install --python .venv"), "uv.lock"
        )

    def _with_poetry(self) -> Install | None:
        if not (self.has("poetry.lock") or table(self.pyproject, "tool", "poetry")) or not self.site.program("poetry"):
            return None
        groups = "".join(f" --with {name}" for name in self._for_tests("tool", "poetry", "group"))
        extras = "".join(f" --extras {name}" for name in self._for_tests("project", "optional-dependencies"))
        run = f"{_OWN_VENV} poetry install --no-interaction{groups}{extras}"
        return self._install(
            self.folder,
            run + self._and_pytest("pytest" * self.uses_pytest, ".venv/bin/python -m pip install"),
            "poetry.lock",
        )

    def _with_pip(self, tool: str) -> Install:
        """Nothing, where the user's own environment has all that the project names."""
        wanted = self._dependencies()
        if self._venv(tool) or self._is_installed(tool, wanted):
            return Install()
        packaged = "project" in self.pyproject or self.has("setup.py") or "build-system" in self.pyproject
        extras = ",".join(self._for_tests("project", "optional-dependencies"))
        parts = ["-e", f".[{extras}]" if extras else "."] if packaged else []
        parts += (
            [word for name in self._requirements for word in ("-r", name)]
            + self._grouped()
            + ["pytest"] * (tool == "pytest")
        )
        run = f"python3 -m venv .venv && .venv/bin/python -m pip install --quiet {shlex.join(parts)}"
        return self._install(self.folder, run, "setup.py", "setup.cfg", *self._requirements)

    def _install(self, folder: str, run: str, *files: str) -> Install:
        watched = (join(folder, name) for name in ("pyproject.toml", *files))
        return Install(folder, run, tuple(path for path in watched if path in self.site.tree), (join(folder, ".venv"),))

    def _and_pytest(self, tool: str, installer: str) -> str:
        """A pytest that is not declared would be found on PATH, and would run another checkout's code."""
        return f" && {{ test -x .venv/bin/pytest || {installer} pytest; }}" if tool == "pytest" else ""

    def _for_tests(self, *key: str) -> list[str]:
        found = table(self.pyproject, *key)
        return [name for name in found if name in _FOR_TESTS[:3]] or [name for name in found if name == "dev"]

    def _grouped(self) -> list[str]:
        groups = table(self.pyproject, "dependency-groups")
        return [each for name in self._for_tests("dependency-groups") for each in _strings(groups[name])]

    @cached_property
    def _requirements(self) -> list[str]:
        names = (path.removeprefix(f"{self.folder}/") for path in self.site.tree.under(self.folder, (".txt",)))
        return sorted(name for name in names if _REQUIREMENTS.fullmatch(name))

    def _dependencies(self) -> list[str]:
        """The names of what it needs everywhere, which leaves out those with a marker."""
        extras = table(self.pyproject, "project", "optional-dependencies")
        lines = (
            _strings(table(self.pyproject, "project").get("dependencies")) + self.text("requirements.txt").splitlines()
        )
        lines += [each for name in _FOR_TESTS[:3] for each in _strings(extras.get(name)) if "pytest-" not in each]
        lines += [name for name in table(self.pyproject, "tool", "poetry", "dependencies") if name != "python"]
        lines += str(
            table(INI.read(join(self.folder, "setup.cfg"), self.site.tree), "options").get("install_requires", "")
        ).splitlines()
        return [found[1] for line in lines if (found := re.match(r"\s*(\w[\w.-]*)(\s*$|[\s\[<>=~!(][^;]*$)", line))]

    def _venv(self, tool: str) -> bool:
        program = "pytest" if tool == "pytest" else "python"
        return any(
            self.site.local(join(each, name, "bin", program))
            for each in (self.folder, ".")
            for name in (".venv", "venv")
        )

    def _is_installed(self, tool: str, wanted: list[str]) -> bool:
        python = self.site.program("python") or self.site.program("python3")
        if not python or (tool != "pytest" and not wanted):
            return True
        argv = [python, "-c", _PROBE, "pytest" if tool == "pytest" else "unittest", *wanted]
        try:
            return not subprocess.run(argv, env=self.site.env, cwd="/", capture_output=True, timeout=60).returncode
        except (OSError, subprocess.TimeoutExpired):
            return False

    def _generated(self) -> tuple[str, ...]:
        """The version file that a build writes into the package, and git ignores."""
        named = re.findall(
            r"""(?:write_to|version[-_]file)\s*=\s*["']([\w/.-]+\.py)["']""", self.text("pyproject.toml", "setup.py")
        )
        paths = (join(self.folder, name) for name in named if ".." not in name and not name.startswith("/"))
        return tuple(path for path in paths if self.site.local(path))


@lru_cache(maxsize=2)
def projects(site: Site) -> tuple[Project, ...]:
    """Each test module belongs to the nearest project around it."""
    folders = _unclaimed(site, site.projects(_MANIFESTS))
    owned: dict[str, list[str]] = {folder: [] for folder in folders}
    for path in _test_modules(site):
        owned.setdefault(next((each for each in parents(path) if each in folders), "."), []).append(path)
    found = [Project(site, folder, tuple(modules), folder in folders) for folder, modules in owned.items() if modules]
    untested = "." in folders or any(
        "/" not in path.removeprefix("src/") or path.endswith("/__init__.py") for path in site.tree.under(".", (".py",))
    )
    return tuple(found or ([Project(site, ".", ())] if untested else [Project(site, each, ()) for each in folders]))


def _test_modules(site: Site) -> Iterator[str]:
    named = (path for path in site.tree.files if _TEST_MODULE.search(path) and not is_foreign(path))
    return (path for path in named if b"def test" in site.tree.source(path))


def _unclaimed(site: Site, folders: list[str]) -> list[str]:
    """Without those that the root's `testpaths` already runs."""
    pytest = table(TOML.read("pyproject.toml", site.tree), "tool", "pytest")
    listed = (table(pytest, "ini_options") or pytest or table(INI.read("pytest.ini", site.tree), "pytest")).get(
        "testpaths"
    )
    tops = {join(path).partition("/")[0] for path in (listed.split() if isinstance(listed, str) else _strings(listed))}
    return [folder for folder in folders if folder == "." or folder.partition("/")[0] not in tops]


def _strings(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []
