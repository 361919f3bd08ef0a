"""Tells what a file is from its path: by the patterns of a repo's config, and by the names of its folders."""

import re
from collections.abc import Iterable
from functools import lru_cache

from pathspec import PathSpec, Pattern

_TEST_FOLDERS = frozenset({"test", "tests", "__tests__"})
_SAMPLE_FOLDERS = frozenset(
    {"fixture", "fixtures", "__fixtures__", "testdata", "test_data", "test-data", "template", "templates"}
    | {"example", "examples", "sample", "samples"}
)
_FOREIGN_FOLDERS = _SAMPLE_FOLDERS | {"node_modules", "vendor", "third_party", "site-packages", "docs", "doc"}
_DATA_FOLDERS = _SAMPLE_FOLDERS | {"data", "cases", "inputs", "resources", "invalid", "broken"}


@lru_cache(maxsize=2**16)
def matches(patterns: tuple[str, ...], path: str) -> bool:
    """Whether the last pattern that matches, read as in .gitignore, includes the path."""
    possible = [pattern for pattern, word in _with_words(patterns) if word in path]
    return bool(possible) and _compiled(tuple(possible)).match_file(path)


@lru_cache(maxsize=256)
def _with_words(patterns: tuple[str, ...]) -> list[tuple[str, str]]:
    """Pairs each pattern with its longest literal word. Most paths lack that, so most patterns are never compiled."""
    return [(each, max(re.findall(r"\w+", re.sub(r"\[.*\]", "*", each)), key=len, default="")) for each in patterns]


@lru_cache(maxsize=1024)
def _compiled(patterns: tuple[str, ...]) -> "PathSpec[Pattern]":
    return PathSpec.from_lines("gitignore", patterns)


def literal(path: str) -> str:
    """The pattern that matches just this path."""
    return "/" + re.sub(r"[*?\[\]{ \\]", r"\\\g<0>", path)


def under(folder: str, patterns: Iterable[str]) -> tuple[str, ...]:
    """Patterns that were written from a folder, as they read from the root."""
    return tuple(patterns if folder == "." else (_under(literal(folder), pattern) for pattern in patterns))


def _under(prefix: str, pattern: str) -> str:
    glob = pattern.removeprefix("!")
    depth = "" if "/" in glob.rstrip("/") else "**/"
    return f"{pattern.removesuffix(glob)}{prefix}/{depth}{glob.lstrip('/')}"


def in_test_folder(path: str) -> bool:
    return not _TEST_FOLDERS.isdisjoint(path.split("/")[:-1])


def is_sample(path: str) -> bool:
    """Whether a file is in a folder of things that tests or people read, and that no runner is meant to run."""
    return not _SAMPLE_FOLDERS.isdisjoint(path.split("/")[:-1])


def is_data(path: str) -> bool:
    """Whether a file is where one that is broken on purpose would be."""
    return not (_DATA_FOLDERS if in_test_folder(path) else _SAMPLE_FOLDERS).isdisjoint(path.split("/")[:-1])


def is_foreign(path: str) -> bool:
    return any(folder in _FOREIGN_FOLDERS or folder.startswith(".") for folder in path.split("/")[:-1])
