"""The Facts that come from reading two commits' tests, with no run."""

from collections.abc import Mapping
from dataclasses import dataclass

from bondsmith.facts.needs import OfChange, OfGateChange
from bondsmith.facts.results import TestFunction


@dataclass(frozen=True)
class Versions:
    """A file's text in the old and the new commit. It is empty where the file is not there."""

    old_path: str
    new_path: str
    old: str = ""
    new: str = ""


@dataclass(frozen=True)
class SourceTest:
    """A test as the source has it."""

    name: str  # exactly as in its TestResults
    body: str  # free of its own name, its decorators, comments and layout: equal bodies are the same test
    head: str = ""  # its decorators, attributes or table, likewise
    expected: bool = True  # False where it need not be in this Gate's report: a sample, a shared suite, another Gate's
    rows: int | None = None  # it has at least so many, where the source lists them
    file: str = ""  # `Runner.declared` fills it in

    @property
    def function(self) -> TestFunction:
        return TestFunction(self.file, self.name)


@dataclass(frozen=True)
class Edits:
    """The tests in the files that changed."""

    old: tuple[SourceTest, ...] = ()
    new: tuple[SourceTest, ...] = ()
    mixed: frozenset[str] = frozenset()  # those of the files that hold code too
    unread: tuple[str, ...] = ()  # the other changed files that are neither prose, nor source for any of the runners


class ChangedTests(OfChange[Mapping[str, Versions]]):
    """The test files that differ, and the mixed files whose test regions do. A renamed one is here by both names."""


class EditedTests(OfGateChange[Edits]):
    """The tests in the changed files, as one Gate's runner reads them."""


class GainedImports(OfChange[tuple[tuple[str, str], ...]]):
    """Each file of code that has come to import a test file, with that file."""
