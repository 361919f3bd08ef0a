"""Loads the modules of a package in which each adds something by being there."""

import importlib
import pkgutil
from collections.abc import Collection
from types import ModuleType


def load_all(package: str, *, but: Collection[str] = ()) -> list[ModuleType]:
    names = (each.name for each in pkgutil.iter_modules(importlib.import_module(package).__path__))
    return [importlib.import_module(f"{package}.{name}") for name in names if name not in but]
