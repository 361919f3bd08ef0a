"""Which tests and files the words of a user stand for."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from bondsmith.base.text import typable
from bondsmith.facts.results import SEPARATOR, TestFunction, TestResult, function_of, within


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
        name = path.rpartition("/")[2]
        by_name = ("." in name and name in self.words) or typable(path) in self.words
        return by_name or (bool(path) and any(within(path, word) or fnmatchcase(path, word) for word in self.words))

    def function(self, function: TestFunction) -> bool:
        return bool(self.words) and (self.file(function.file) or not self.words.isdisjoint(_spellings(function, True)))

    def test(self, test: TestResult) -> bool:
        function = function_of(test)
        if (whole := self.function(function)) or not (self.words and test.row):
            return whole
        ends = (f"[{test.row}]", f"/{test.row}")
        return any(spelling + end in self.words for spelling in _spellings(function, False) for end in ends)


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
