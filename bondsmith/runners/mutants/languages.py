"""Finds the class that can rewrite a file."""

from functools import cache

from bondsmith.base.modules import load_all
from bondsmith.runners.mutants.port import Source


def language_of(path: str) -> type[Source] | None:
    return next((each for each in _languages() if path.endswith(each.suffixes)), None)


@cache
def _languages() -> list[type[Source]]:
    return [module.SOURCE for module in load_all(__package__) if hasattr(module, "SOURCE")]
