"""The failures that a user can act on, and the exit codes that scripts rely on."""

from collections.abc import Iterable
from enum import IntEnum


class Exit(IntEnum):
    PASSED = 0
    HELD = 1
    BAD_INPUT = 2
    WAITING = 3
    INTERRUPTED = 4
    BUG = 70


class BondsmithError(Exception):
    """Says what is wrong, where, and the fix. Anything else that reaches the user is a bug."""

    exit_code = Exit.BUG

    def __init__(self, what: str, *, where: object = "", fix: str = "") -> None:
        super().__init__(what)
        self.what, self.where, self.fix = what, str(where), fix

    def __str__(self) -> str:
        problem = f"{self.where}: {self.what}" if self.where else self.what
        return f"{problem}\n  fix: {self.fix}" if self.fix else problem


class BadInput(BondsmithError):
    """Something that the user wrote or typed is wrong."""

    exit_code = Exit.BAD_INPUT


class NotTheUser(BadInput):
    def __init__(self) -> None:
        super().__init__("refused: only the user may do this, not a Worker or a Gate", fix="say why in blocked.md")


class EnvironmentFailed(BondsmithError):
    """A program, disk, host or service failed. It says nothing about the work, so it spends no attempt."""

    exit_code = Exit.INTERRUPTED


def nearest(word: str, known: Iterable[str], *, however_far: bool = False) -> str:
    """Returns the fix for a word that is not among the known ones: a close one, or else a list."""
    from difflib import get_close_matches  # late, since every command imports this module

    words = {each.casefold(): each for each in known}
    if close := get_close_matches(word.casefold(), words, n=1, cutoff=0 if however_far else 0.6):
        return f"did you mean {words[close[0]]!r}?"
    return f"use one of: {', '.join(sorted(words.values())[:40])}" if words else "remove it"


def first_cause(error: BaseException) -> BaseException:
    """Returns the error inside a task group's wrapping. A bug outranks a failure that has a fix."""
    if not isinstance(error, BaseExceptionGroup):
        return error
    return min(map(first_cause, error.exceptions), key=lambda cause: isinstance(cause, BondsmithError))
