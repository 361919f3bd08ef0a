"""Finds the runners, Bondsmith's own and those that installed packages add, and the one that a Gate uses.

A package's runner that cannot be loaded, or that fails as it looks at a repo, is left out. `faults` tells of it.
"""

import inspect
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.base.modules import load_all
from bondsmith.config.repo import ANY_JUNIT, RepoConfig
from bondsmith.runners.port import Runner
from bondsmith.runners.proposal import Proposal, RepoFiles

GROUP = "bondsmith.runners"
_faults: dict[str, EnvironmentFailed] = {}


@cache
def runners() -> Mapping[str, type[Runner]]:
    found = dict(_shipped())
    for entry in _entries().values():
        try:
            found[entry.name] = _loaded(entry)
        except (Exception, SystemExit) as error:
            _note_fault(entry, "cannot be loaded", error)
    return found


def is_runner(name: str) -> bool:
    """Whether there is such a runner, perhaps newly installed. Raises `EnvironmentFailed` if it cannot be loaded."""
    if name not in runners():
        _entries.cache_clear()
        _faults.clear()
        runners.cache_clear()
    if name not in runners() and name in _faults:
        raise _faults[name]
    return name in runners()


def faults() -> list[EnvironmentFailed]:
    """What is wrong with each runner that has been left out."""
    runners()
    return list(_faults.values())


def detected(repo: RepoFiles, kinds: Iterable[type[Runner]] | None = None) -> Iterator[Proposal]:
    """The Gates that these runners, or else all, would have in a repo with no config."""
    for kind in runners().values() if kinds is None else kinds:
        try:
            yield from list(kind.detect(repo))
        except Exception as error:
            if kind.name in _shipped():
                raise
            _note_fault(_entries()[kind.name], "failed to look for its tests", error)


def runner_of(config: RepoConfig, gate: str) -> Runner | None:
    """A Gate's runner, or None if it gives only an exit code."""
    if not config.has_report(gate):
        return None
    if not is_runner(name := config.tests_of(gate).runner or ANY_JUNIT):
        raise EnvironmentFailed("is not installed", where=f"the runner {name}", fix="install the package that has it")
    return runners()[name](config, gate)


@cache
def _shipped() -> Mapping[str, type[Runner]]:
    return {module.RUNNER.name: module.RUNNER for module in load_all("bondsmith.runners.tools")}


@cache
def _entries() -> Mapping[str, EntryPoint]:
    return {entry.name: entry for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name)}


def _loaded(entry: EntryPoint) -> type[Runner]:
    """Loads a package's runner, and tries what is asked of every runner, whether or not a repo uses it."""
    if entry.name in _shipped():
        raise TypeError("Bondsmith has a runner of that name")
    kind = entry.load()
    if not (isinstance(kind, type) and issubclass(kind, Runner)):
        raise TypeError("it is no subclass of bondsmith.runners.port.Runner")
    if inspect.isabstract(kind):
        raise TypeError(f"it does not define {', '.join(sorted(kind.__abstractmethods__))}")
    declared = {name for each in kind.__mro__ for name in inspect.get_annotations(each)}
    if missing := sorted(name for name in declared if not hasattr(kind, name)):
        raise TypeError(f"it does not define {', '.join(missing)}")
    if kind.name != entry.name:
        raise TypeError(f"its `name` is {kind.name!r}")
    for name in declared:
        if isinstance(getattr(Runner, name, None), tuple) and not isinstance(getattr(kind, name), tuple):
            raise TypeError(f"its `{name}` is no tuple")
    for pattern in (kind.command, *kind.script_files):
        re.compile(pattern)
    re.compile(kind.test_sign)
    return kind


def _note_fault(entry: EntryPoint, what: str, error: BaseException) -> None:
    package = entry.dist.name if entry.dist else entry.module
    _faults[entry.name] = EnvironmentFailed(
        f"{what}: {type(error).__name__}: {error}",
        where=f"the runner {entry.name} ({entry.value})",
        fix=f"upgrade or remove the package {package}",
    )


def dropped_variables() -> frozenset[str]:
    """The inherited variables that no Gate is given."""
    return frozenset(name for runner in runners().values() for name in runner.dropped_variables)


def caches() -> tuple[str, ...]:
    """Patterns, as in .gitignore, of what runners write into a checkout."""
    return tuple(sorted({pattern for runner in runners().values() for pattern in runner.caches}))


def dependency_folders() -> Mapping[str, tuple[str, ...]]:
    """The names of the folders that packages are installed into, each with the files that an install rewrites."""
    return {name: files for runner in runners().values() for name, files in runner.dependency_folders.items()}


def package_files() -> frozenset[str]:
    """The names of the files that say which packages a project needs."""
    return frozenset(name for runner in runners().values() for name in runner.package_files)


def search_paths() -> frozenset[str]:
    """The variables that list the folders from which code is imported."""
    return frozenset(name for runner in runners().values() for name in runner.search_paths)
