"""Finds a repo's Python projects, their tests, and what installs their dependencies: the user, uv, poetry or pip."""

import re
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from bondsmith.base.environment import child_environment
from bondsmith.config.access import Access
from bondsmith.facts.results import within
from bondsmith.runners.languages.python.syntax import elements, find, parse, string
from bondsmith.runners.paths import is_foreign
from bondsmith.runners.proposal import Install, Linter, RepoFiles
from bondsmith.runners.tables import INI, TOML, Data, table
from bondsmith.runners.tree import join, parents, relative

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "requirements.txt", "manage.py")
PROBE_SECONDS = 60
_REQUIREMENTS = re.compile(r"(requirements([-_/](dev|tests?|testing))?|(dev|tests?)[-_/]requirements)\.txt")
_UNCONDITIONAL = re.compile(r"\s*(\w[\w.-]*)(\s*$|[\s\[<>=~!(][^;]*$)")
_FOR_TESTS = ("test", "tests", "testing")
_EXTRAS = ("project", "optional-dependencies")
# It runs outside the sandbox, so the checkout leaves the path before anything is imported.
_PROBE = (
    "import sys; sys.path[:] = [each for each in sys.path if each.startswith('/')]; "
    "import importlib.metadata as m; [m.version(name) for name in sys.argv[1:]]"
)
_LINTERS = (
    ("lint", "ruff", "check .", ("ruff.toml", ".ruff.toml")),
    ("lint", "flake8", "", (".flake8",)),
    ("types", "mypy", ".", ("mypy.ini", ".mypy.ini")),
    ("types", "pyright", "", ("pyrightconfig.json",)),
)
# Each would otherwise install into the user's active environment.
_UV = "env -u VIRTUAL_ENV -u UV_PROJECT_ENVIRONMENT uv"
_POETRY = "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true poetry"
_MAY_HAVE_TESTS = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")
_PYTEST_STYLE = re.compile(
    rb"^(import pytest|from pytest|(async )?def test\w*\(|class Test\w*(\(\)|\(object\))?:)", re.M
)


@dataclass(frozen=True)
class Environment:
    repo: RepoFiles
    folder: str
    needs: tuple[str, ...] = ()  # the runner, unless it comes with Python, and then its plug-ins

    @cached_property
    def install(self) -> Install:
        return self._with_uv() or self._with_poetry() or self._with_pip()

    @property
    def python(self) -> str:
        return "python" if self.install.run or self._has_venv or self.repo.program("python") else "python3"

    def has_plug_ins(self) -> bool:
        """Whether a Gate will have the runner's plug-ins. Only a virtual environment that is borrowed may lack them."""
        venvs = (self.repo.local(join(folder, name)) for folder in (self.folder, ".") for name in (".venv", "venv"))
        installed = [venv for venv in venvs if venv]
        patterns = [f"lib/*/site-packages/{name.replace('-', '_')}-*" for name in self.needs[1:]]
        if not patterns or self.install.run or not self._has_venv:
            return True
        return all(any(any(venv.glob(pattern)) for venv in installed) for pattern in patterns)

    def linters(self) -> Iterator[Linter]:
        settings = self.text("pyproject.toml", "setup.cfg", "tox.ini")
        for role, tool, arguments, files in _LINTERS:
            if any(map(self.has, files)) or re.search(rf"^\[(tool\.)?{tool}[\].]", settings, re.M):
                lists_files = tool == "mypy" and re.search(r"^files\s*=", f"{settings}\n{self.text(*files)}", re.M)
                yield role, tool, f"{self._program(tool)} {'' if lists_files else arguments}".strip()

    def _program(self, name: str) -> str:
        """How a Gate that is not a test Gate starts a program of this environment."""
        folders = [self.install.folder] if self.install.run else [self.folder, "."]
        for venv in (join(folder, each) for folder in folders for each in (".venv", "venv")):
            if self.repo.local(join(venv, "bin", name)) or (self.install.run and self._declares(name)):
                return join(relative(venv, self.folder), "bin", name)
        return name

    @cached_property
    def pyproject(self) -> Data:
        return TOML.read(join(self.folder, "pyproject.toml"), self.repo.tree)

    @cached_property
    def requirements(self) -> list[str]:
        names = (path.removeprefix(f"{self.folder}/") for path in self.repo.tree.under(self.folder, (".txt",)))
        return sorted(filter(_REQUIREMENTS.fullmatch, names))

    def has(self, name: str) -> bool:
        return join(self.folder, name) in self.repo.tree

    def text(self, *names: str) -> str:
        return "\n".join(self.repo.tree.text(join(self.folder, name)) for name in names)

    def _with_uv(self) -> Install | None:
        around = (self.folder, *parents(self.folder))
        root = next((each for each in around if join(each, "uv.lock") in self.repo.tree), None)
        if not (root or "uv" in table(self.pyproject, "tool")) or not self.repo.program("uv"):
            return None
        if root and table(TOML.read(join(root, "pyproject.toml"), self.repo.tree), "tool", "uv", "workspace"):
            flags = " --all-packages --all-extras --all-groups"
        else:
            flags = self._flags("--extra", *_EXTRAS) + self._flags("--group", "dependency-groups")
        run = f"{_UV} sync --frozen{flags}" if root else f"{_UV} sync{flags}"
        return self._locked(root or self.folder, "uv.lock", run, "uv pip install --python .venv")

    def _with_poetry(self) -> Install | None:
        if not (self.has("poetry.lock") or table(self.pyproject, "tool", "poetry")) or not self.repo.program("poetry"):
            return None
        flags = self._flags("--with", "tool", "poetry", "group") + self._flags("--extras", *_EXTRAS)
        run = f"{_POETRY} install --no-interaction{flags}"
        return self._locked(self.folder, "poetry.lock", run, ".venv/bin/python -m pip install")

    def _locked(self, folder: str, lock: str, run: str, pip: str) -> Install:
        """Installs from a lock file, with the runner: one found on PATH would run another checkout's code."""
        if self._has_venv and self.repo.can_borrow(join(folder, lock)):
            return Install()
        run += "".join(f" && {pip} {name}" for name in self.needs if not self._declares(name))
        return self._into_venv(folder, run, lock)

    def _with_pip(self) -> Install:
        """Installs with pip, unless the user's own environment has all that the project names."""
        if self.repo.borrows and (self._has_venv or self._is_installed()):
            return Install()
        words = [word for name in self.requirements for word in ("-r", name)] + [*self.needs]
        groups = table(self.pyproject, "dependency-groups")
        words += [each for name in self._for_tests("dependency-groups") for each in strings(groups[name])]
        if "project" in self.pyproject or "build-system" in self.pyproject or self.has("setup.py"):
            words += ["-e", f".[{extras}]" if (extras := ",".join(self._for_tests(*_EXTRAS))) else "."]
        run = "python3 -m venv .venv" + (
            f" && .venv/bin/python -m pip install --quiet {shlex.join(words)}" if words else ""
        )
        return self._into_venv(self.folder, run, "setup.py", "setup.cfg", *self.requirements)

    def _into_venv(self, folder: str, run: str, *files: str) -> Install:
        watched = (join(folder, name) for name in ("pyproject.toml", *files))
        return Install(folder, run, tuple(path for path in watched if path in self.repo.tree), (join(folder, ".venv"),))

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
        program = self.needs[0] if self.needs else "python"
        venvs = (join(folder, name) for folder in (self.folder, ".") for name in (".venv", "venv"))
        return any(self.repo.local(join(venv, "bin", program)) for venv in venvs)

    def _is_installed(self) -> bool:
        wanted = [found[1] for line in self._dependencies() if (found := _UNCONDITIONAL.match(line))]
        wanted += self.needs
        if not wanted or not (python := self.repo.program("python") or self.repo.program("python3")):
            return True
        argv, cwd = [python, "-c", _PROBE, *wanted], self.repo.working_tree
        env = Access().without_secrets(child_environment(self.repo.env, tokens=self.repo.tokens))
        try:
            ended = subprocess.run(argv, env=env, cwd=cwd, capture_output=True, timeout=PROBE_SECONDS)
        except (OSError, subprocess.TimeoutExpired):
            return False
        return not ended.returncode

    def _dependencies(self) -> list[str]:
        """Lists what the project requires, less test plug-ins such as pytest-cov: most suites run without them."""
        options = table(INI.read(join(self.folder, "setup.cfg"), self.repo.tree), "options")
        extras = (each for name in _FOR_TESTS for each in strings(table(self.pyproject, *_EXTRAS).get(name)))
        return [
            *strings(table(self.pyproject, "project").get("dependencies")),
            *(each for each in extras if not each.startswith(("pytest-", "coverage"))),
            *(name for name in table(self.pyproject, "tool", "poetry", "dependencies") if name != "python"),
            *f"{self.text('requirements.txt')}\n{options.get('install_requires', '')}".splitlines(),
            *_install_requires(self.repo.tree.source(join(self.folder, "setup.py"))),
        ]


def _install_requires(setup: bytes) -> list[str]:
    lists = find(parse(setup).root, '(keyword_argument name: (_) @name value: (_) @x (#eq? @name "install_requires"))')
    return strings([string(item) for each in lists for item in elements(each) or ()])


def strings(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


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
        return Environment(self.repo, self.folder)

    @cached_property
    def uses_pytest(self) -> bool:
        """Whether anything points to pytest, which also runs unittest's tests."""
        tree = self.repo.tree
        configs = (path for name in ("conftest.py", "pytest.ini") for path in tree.named(name))
        if any(within(path, self.folder) and not is_foreign(path) for path in configs) or not self.modules:
            return True
        return "pytest" in self.settings or self.has_plain_tests

    @cached_property
    def has_plain_tests(self) -> bool:
        """Whether it has tests that only pytest runs."""
        return any(_PYTEST_STYLE.search(self.repo.tree.source(path)) for path in self.modules)

    @cached_property
    def settings(self) -> str:
        return self.environment.text(*MANIFESTS, "Makefile", *self.environment.requirements)

    def unusual_modules(self) -> list[str]:
        """Its test modules, if pytest would find none of them unless it is given their names."""
        if any(map(is_test_module, self.modules)) or "python_files" in self.environment.text(*MANIFESTS):
            return []
        return [path.removeprefix(f"{self.folder}/") for path in self.modules]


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
