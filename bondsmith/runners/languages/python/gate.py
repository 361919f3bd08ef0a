"""Chooses the command of a Python project's test Gate: its own where that can work here, and else the usual one."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from bondsmith.facts.results import within
from bondsmith.runners.languages.python import django
from bondsmith.runners.languages.python.own_runs import Run, run_of, runs_in
from bondsmith.runners.languages.python.projects import Environment, Project, projects
from bondsmith.runners.own_commands.gate_command import command_of
from bondsmith.runners.own_commands.invocations import Invocation
from bondsmith.runners.own_commands.sources import python_jobs
from bondsmith.runners.proposal import Proposal, RepoFiles
from bondsmith.runners.shell import UNKNOWN
from bondsmith.runners.tree import folder_of, join, parents, relative

# The options that only a plug-in understands, by how they start.
_PLUG_INS = {
    "pytest-django": ("--ds", "--dc", "--migrations", "--nomigrations", "--no-migrations"),
    "pytest-asyncio": ("--asyncio-mode",),
    "pytest-benchmark": ("--benchmark-",),
    "pytest-socket": ("--disable-socket", "--enable-socket"),
}


@lru_cache(maxsize=2)
def proposals(repo: RepoFiles) -> tuple[Proposal, ...]:
    return tuple(map(_proposal, projects(repo)))


def _proposal(project: Project) -> Proposal:
    runs = [_completed(run, project) for run in _own(project) or [_usual(project)]]
    environment = Environment(project.repo, project.folder, _needs(runs))
    calls = (replace(run.call, words=(environment.python, *run.call.words)) for run in runs)
    gate = Proposal(runs[0].runner, command_of(calls, project.folder), project.folder, install=environment.install)
    return replace(gate, has_tests=bool(project.modules), has_manifest=project.has_manifest)


def _needs(runs: Sequence[Run]) -> tuple[str, ...]:
    """The packages without which the runs cannot start."""
    if runs[0].runner != "pytest":
        return ()
    words = [word for run in runs for word in run.call.words]
    return ("pytest", *(name for name, starts in _PLUG_INS.items() if any(word.startswith(starts) for word in words)))


def _own(project: Project) -> list[Run]:
    """The runs of the first job that reaches the most of the project's test modules."""
    best, most, tree = list[Run](), 0, project.repo.tree
    for job in python_jobs(project.folder, tree, project.repo.env) if project.modules else ():
        runs = [run for run in runs_in(job, tree) if _belongs(run, project)]
        count = sum(any(run.covers(path) for run in runs) for path in project.modules)
        if count > most and _can_work(runs, project):
            best, most = runs, count
        if most == len(project.modules):
            break
    # A job for a small part of the tests is not the project's way to run them.
    return best if most * 2 >= len(project.modules) else []


def _belongs(run: Run, project: Project) -> bool:
    return within(run.call.folder, project.folder) or all(within(path, project.folder) for path in run.paths)


def _can_work(runs: Sequence[Run], project: Project) -> bool:
    if runs[0].runner == "pytest":
        return Environment(project.repo, project.folder, _needs(runs)).has_plug_ins()
    return runs[0].is_django or not project.has_plain_tests


def _usual(project: Project) -> Run:
    folder, tree = project.folder, project.repo.tree
    is_django = project.environment.has("manage.py") or django.is_needed(project.modules, tree)
    if is_django and not (project.uses_pytest and _pytest_serves_django(project)):
        runs = (run_of(each, tree) for each in django.usual_commands(folder, tree))
        if run := next(filter(None, runs), None):
            return run
    if project.uses_pytest:
        return Run("pytest", Invocation(("-m", "pytest", *project.unusual_modules()), folder), (folder,))
    discover = Invocation(("-m", "unittest", "discover", *_start(project), *_pattern(project)), folder)
    return Run("unittest", discover, (folder,))


def _pytest_serves_django(project: Project) -> bool:
    has_plug_in = bool(re.search(r"pytest[-_]django", project.settings))
    return project.has_plain_tests or has_plug_in or django.is_configured(_pytest_files(project))


def _pytest_files(project: Project) -> str:
    """The text of what may set Django up for pytest. A variable that tox sets does not count."""
    tree, names = project.repo.tree, ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg")
    sources = (path for name in ("conftest.py", "__init__.py") for path in tree.named(name) if "test" in path)
    own_section = project.environment.text("tox.ini").partition("[pytest]")[2].partition("\n[")[0]
    return "\n".join([project.environment.text(*names), own_section, *map(tree.text, sources)])


def _completed(run: Run, project: Project) -> Run:
    """Adds what a command leaves to its surroundings: Django's settings, and which folders are other projects'."""
    call, tree = run.call, project.repo.tree
    given = " ".join([*call.words, *(name for name, value in call.env.items() if UNKNOWN not in value)])
    if run.runner == "pytest":
        others = [each.folder for each in projects(project.repo) if each != project and run.covers(each.folder)]
        inside = [folder for folder in others if within(folder, project.folder)]
        call = replace(call, words=(*call.words, *(f"--ignore={relative(each, call.folder)}" for each in inside)))
        lacks_settings = django.is_needed(project.modules, tree) and not django.is_configured(_pytest_files(project))
    else:
        lacks_settings = "django" in call.words and "--settings" not in given
    if lacks_settings and not django.is_configured(given) and django.SETTINGS not in project.repo.env:
        call = call.with_env(django.settings_variables(project.folder, tree))
    return replace(run, call=call)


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
