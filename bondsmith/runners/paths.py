"""Which files are tests, by the patterns of a repo's config."""

import re
from collections.abc import Iterable
from functools import lru_cache

from pathspec import PathSpec, Pattern


@lru_cache(maxsize=2**16)
def matches(patterns: tuple[str, ...], path: str) -> bool:
    """Patterns read as in .gitignore, and the last one that matches decides."""
    spec, words = _compiled(patterns)
    return bool(words.search(path)) and spec.match_file(path)


@lru_cache(maxsize=256)
def _compiled(patterns: tuple[str, ...]) -> tuple["PathSpec[Pattern]", re.Pattern[str]]:
    """With a quick test that most paths fail: each pattern's longest literal word."""
    words = (max(re.findall(r"\w+", re.sub(r"\[.*\]", "*", each)), key=len, default="") for each in patterns)
    return PathSpec.from_lines("gitignore", patterns), re.compile("|".join(set(words)))


def literal(path: str) -> str:
    """The pattern that matches just this path."""
    return "/" + re.sub(r"[*?\[\]{ \\]", r"\\\g<0>", path)


def under(folder: str, patterns: Iterable[str]) -> tuple[str, ...]:
    """Patterns that were written from a folder, as they read from the root."""
    return tuple(patterns if folder == "." else (_under(literal(folder), pattern) for pattern in patterns))


def _under(prefix: str, pattern: str) -> str:
    glob = pattern.removeprefix("!")
    at_any_depth = "/" not in glob.rstrip("/")
    return f"{pattern.removesuffix(glob)}{prefix}/{'**/' * at_any_depth}{glob.lstrip('/')}"
