"""Finds the runners, and the one that a Gate uses."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache

from bondsmith.config.repo import ANY_JUNIT, RepoConfig
from bondsmith.runners.port import Runner


@cache
def runners() -> Mapping[str, type[Runner]]:
    tools = importlib.import_module("bondsmith.runners.tools")
    modules = (
        importlib.import_module(f"{tools.__name__}.{each.name}") for each in pkgutil.iter_modules(tools.__path__)
    )
    return {module.RUNNER.name: module.RUNNER for module in modules}


def runner_of(config: RepoConfig, gate: str) -> Runner | None:
    """A Gate's runner, or None if it gives only an exit code."""
    return runners()[config.tests_of(gate).runner or ANY_JUNIT](config, gate) if config.has_report(gate) else None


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
