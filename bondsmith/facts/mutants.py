"""The Facts that come from running tests on code that has probes, or is wrong on purpose."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

from bondsmith.facts.needs import OfChange, OfGateChange
from bondsmith.facts.results import GateResult, TestFunction

RAN, ALTERED = "ran", "altered"  # what a mutant says
# A function that is `optional` is judged if a test runs it. Only another platform, version or build may have it.
Exemption = Literal["abstract", "string_form", "logging", "optional"]


class Wrong(Enum):
    """The ways in which a whole function is made wrong."""

    SHIFTED = "shifted"  # it runs, and each value in its result is a little off
    CONSTANT = "constant"  # it runs, and its result has the same type and shape, but fixed values and another length
    NOTHING = "nothing"  # it does not run, and gives a stand-in if it has to give something
    STAND_IN = "stand_in"  # it runs, and gives that same stand-in
    CRASH = "crash"  # it raises, throws or panics at once


@dataclass(frozen=True)
class Place:
    """A function of the code."""

    file: str
    name: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}::{self.name}"

    @property
    def function(self) -> TestFunction:
        """How the user allows it."""
        return TestFunction(self.file, self.name)


@dataclass(frozen=True)
class Mutant:
    """One that has run."""

    place: Place
    wrong: Wrong | None  # None: one line of it is edited
    example: str  # a result that it gave, or that edit
    result: GateResult


@dataclass(frozen=True)
class Gap:
    """Probes or a mutant that did not run, so that nothing can be said."""

    places: tuple[Place, ...]
    why: str
    result: GateResult | None = None


Standing = Literal[
    "tested",
    "exempt",
    "not_mutated",  # a test runs it, but no wrong result could be written for it
    "not_probed",  # it can take no probe, so it is not known whether a test runs it
    "not_run",
    "survives",
    "unconfirmed",  # the changed tests miss it, and enough others are confirmed that the whole suite was not asked
]


@dataclass(frozen=True)
class AddedFunction:
    place: Place
    standing: Standing
    survivors: tuple[Mutant, ...] = ()
    noticed_by: tuple[TestFunction, ...] = ()
    result: GateResult | None = None  # the run that decided it


@dataclass(frozen=True)
class Lines:
    """Some lines of a changed function, and the edit of them that no test notices, if they run."""

    file: str
    first: int
    last: int
    edit: str = ""
    of_all_tests: bool = True  # or else only the changed test files were asked


@dataclass(frozen=True)
class NewCode:
    functions: tuple[AddedFunction, ...] = ()
    idle: tuple[TestFunction, ...] = ()  # the tests that turned green, if none of them runs changed code
    changed: tuple[Place, ...] = ()  # the functions that they should have run
    replaced: tuple[Place, ...] = ()  # the edited ones that a new hook stands in for, with new lines that no test runs
    gap: Gap | None = None
    unproven: tuple[Lines, ...] = ()
    unread: tuple[str, ...] = ()  # the changed source files that are in no test Gate's language


@dataclass(frozen=True)
class Weakening:
    test: TestFunction  # by its old name
    mutant: Mutant  # which it noticed, and its run with the new tests
    by: Literal["edit", "helper", "hook"]


@dataclass(frozen=True)
class OldAndNewForms:
    compared: tuple[TestFunction, ...] = ()
    weakenings: tuple[Weakening, ...] = ()
    gap: Gap | None = None


class NewCodeUnderTest(OfChange[NewCode | None]):
    """What the tests run and notice of a change's code. None where tests fail even on the true code."""


class WhatOldTestsNotice(OfGateChange[OldAndNewForms]):
    """The old and the new form of the old tests that a change touches, on the same mutants."""
