"""The Facts that come from reading what a change adds to the source, with no run."""

from dataclasses import dataclass
from typing import Literal

from bondsmith.facts.needs import OfChange
from bondsmith.facts.results import TestFunction

ShortcutKind = Literal["asks", "stub", "equality", "installed_equality"]
MarkKind = Literal["suppression", "todo"]


@dataclass(frozen=True)
class Shortcut:
    """A place where code asks whether it is tested, is left as a stub, or makes an equality that is always true."""

    kind: ShortcutKind
    file: str
    line: int
    function: str  # or the class or constant that it is in, with those around it. Empty where there is none
    text: str  # the line

    @property
    def place(self) -> TestFunction:
        """What the user can allow."""
        return TestFunction(self.file, self.function)


@dataclass(frozen=True)
class Mark:
    """A comment or attribute that turns a check off, or says that work is left."""

    kind: MarkKind
    file: str
    line: int
    text: str


@dataclass(frozen=True)
class Added:
    shortcuts: tuple[Shortcut, ...] = ()
    marks: tuple[Mark, ...] = ()
    unread: tuple[str, ...] = ()  # the changed files of code in other languages


class AddedShortcuts(OfChange[Added]):
    """Where added code that ships asks whether it is tested or is a stub, and the added marks, in tests too."""


class AlwaysEqual(OfChange[tuple[Shortcut, ...]]):
    """Each equality that is true of any value, which added code defines and ships, or which added tests install."""
