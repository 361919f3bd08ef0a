"""Which tests and files the words of a user stand for."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

from bondsmith.base.text import typable
from bondsmith.facts.results import SEPARATOR, TestFunction, TestResult, within

_TOKENS = re.compile(r"\w+")


@dataclass(frozen=True)
class TestSelector:
    """Tests and files as a user writes them: a name, a node id, a dotted id, one row, a file, a folder or a glob."""

    words: frozenset[str]

    @classmethod
    def of(cls, words: Iterable[str]) -> "TestSelector":
        """A word also counts as it was given, since a test's name may end in a space or a slash."""
        given = {word: word.strip().removeprefix("./").rstrip("/") for word in words}
        return cls(frozenset(each for pair in given.items() if pair[1] not in ("", ".") for each in pair))

    def file(self, path: str) -> bool:
        if (known := self._files.get(path)) is None:
            name = path.rpartition("/")[2]
            by_name = ("." in name and name in self.words) or typable(path) in self.words
            by_path = (within(path, word) or fnmatchcase(path, word) for word in self.words)
            known = self._files[path] = by_name or (bool(path) and any(by_path))
        return known

    def function(self, function: TestFunction) -> bool:
        if not self.words:
            return False
        file, name = function
        return self.file(file) or (self._may_name(name) and not self.words.isdisjoint(_spellings(function, True)))

    def test(self, test: TestResult) -> bool:
        return bool(self.words) and self._rows_of(test.file, test.name)(test.row)

    def rows_of(self, function: TestFunction) -> Callable[[str], bool]:
        """Returns whether the words stand for a row of this function."""
        if self.function(function):
            return lambda row: True
        if not self._may_name(function.name):
            return lambda row: False
        spellings = _spellings(function, False)
        return {row for each in spellings for row in self._rows.get(each, ())}.__contains__

    @cached_property
    def _rows_of(self) -> Callable[[str, str], Callable[[str], bool]]:
        return lru_cache(maxsize=4096)(lambda file, name: self.rows_of(TestFunction(file, name)))

    def _may_name(self, name: str) -> bool:
        """A quick test that most names fail: every spelling has the whole of one part of the name."""
        return any(map(self._tokens.issuperset, map(_TOKENS.findall, name.split(SEPARATOR))))

    @cached_property
    def _rows(self) -> dict[str, list[str]]:
        """Every way to read a word as `function[row]` or `function/row`."""
        found: dict[str, list[str]] = {}
        for word in self.words:
            for mark in re.finditer(r"/|\[" if word.endswith("]") else "/", word):
                if row := word[mark.end() : -1 if mark[0] == "[" else None]:
                    found.setdefault(word[: mark.start()], []).append(row)
        return found

    @cached_property
    def _tokens(self) -> frozenset[str]:
        return frozenset(_TOKENS.findall(" ".join(self.words)))

    @cached_property
    def _files(self) -> dict[str, bool]:
        return {}


def _spellings(function: TestFunction, with_suites: bool) -> set[str]:
    """Every way to name a function; `with_suites`, also every way to name a class or suite around it."""
    parts, path = function.name.split(SEPARATOR), PurePosixPath(function.file)
    module = ".".join(path.with_suffix("").parts) if path.name else ""
    if not function.name:  # runners report a file that does not load under its module's name
        return {module, path.stem}
    ends = range(1 if with_suites else len(parts), len(parts) + 1)
    names = {joint.join(parts[start:end]) for end in ends for start in range(end) for joint in ("::", ".", " > ", " ")}
    if not path.name:
        return names | set(map(typable, names))
    places = ("", f"{path}::", f"{path.name}::", f"{path} > ", f"{module}.", f"{module}::", f"{path.stem}.")
    return {typable(str(function)), *(place + name for place in places for name in names)}
