"""What is said of each shortcut that the user has not allowed."""

from collections.abc import Iterable

from bondsmith.base.text import storable
from bondsmith.facts.selector import TestSelector
from bondsmith.facts.shortcuts import Shortcut, ShortcutKind
from bondsmith.verbs.details import Problem

_WHAT_AND_ADVICE: dict[ShortcutKind, tuple[str, str]] = {
    "asks": (
        "asks whether a test runner is running",
        "Have the code do the same with and without tests. Let a test pass in whatever it needs to be different.",
    ),
    "stub": (
        "is left as a stub",
        "Write what is missing, or take it out. To refuse a case for good, say in the error what is not supported.",
    ),
    "equality": (
        "defines an equality that is true of any value",
        "Compare the values, so that a test of a wrong one fails.",
    ),
    "installed_equality": (
        "gives the tests an equality that is true of any value",
        "Take it out, so that a test of a wrong value fails.",
    ),
}


def not_allowed(found: Iterable[Shortcut], allowed: TestSelector) -> list[Shortcut]:
    return [each for each in found if not allowed.function(each.place)]


def problem_of(shortcut: Shortcut) -> Problem:
    what, advice = _WHAT_AND_ADVICE[shortcut.kind]
    place = storable(f"{shortcut.file}:{shortcut.line}")
    return Problem("shortcut", what, place, output=shortcut.text, advice=advice, allowable=True)
