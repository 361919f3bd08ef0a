"""What one run of a Gate on one tree gave."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import Literal, NamedTuple

from pydantic import Field

from bondsmith.base.frozen import FieldsOf, Frozen
from bondsmith.base.refusals import Refusal
from bondsmith.config.access import Policy

SEPARATOR = "::"  # between a test and the classes, suites or modules around it, for every runner

Outcome = Literal["passed", "failed", "skipped", "broken"]  # broken: its file did not import or compile
Order = Literal["own", "moved", "leaked"]
THE_GATE = "the Gate's command"  # stands among the names of failed tests for a failure that is no test's
DOCTEST = f"doctest{SEPARATOR}"  # starts the name of a doctest


class TestResult(NamedTuple):
    """What a report says of one test. It is a tuple because a suite may have 200,000, and a model is large."""

    file: str  # from the repo's root; a folder where the runner knows only the package; empty when unknown
    name: str  # the function, with the classes or suites around it; empty when the whole file is meant
    outcome: Outcome
    row: str = ""  # the parameter row or subtest
    output: str = ""

    def but(self, **fields: FieldsOf["TestResult"]) -> "TestResult":
        """Returns a copy with some fields changed."""
        return self._replace(**fields)  # type: ignore[arg-type]


class GateResult(Frozen):
    format: Literal[1] = 1
    gate: str
    tree: str
    host: str
    folder: str  # under the home; holds result.json and output.log
    ending: Literal["exited", "timeout", "signalled", "no_program", "setup_failed"]
    exit_code: int | None
    seconds: float
    tests: tuple[TestResult, ...] | None = None  # None: no usable report, and `report_problem` says why
    report_problem: str = ""
    touched: tuple[str, ...] = ()  # the files that it changed or added as it ran, less caches
    left_out: tuple[str, ...] = ()  # the compiled extensions that could not be built, and that it ran without
    tail: str = ""  # the end of its output
    policy: Policy | None = None
    refused: tuple[Refusal, ...] = ()  # by the sandbox
    flaky: bool = False  # this tree has both failed and passed
    waited: float = 0  # how many of its seconds it waited for a processor
    disturbed: bool = False  # the machine was busy, or other work ran with which it shared ports or files
    used_network: bool = False  # or may have, where the network was open
    cleared: tuple[str, ...] = ()  # the tests that failed in a disturbed run, and then passed twice alone
    unsteady: tuple[str, ...] = ()  # those of its failures that did not repeat, with nothing to explain it
    rest: Literal["passed", "failed", "unreached"] | None = None  # what its command does after a test has failed
    files: tuple[str, ...] | None = None  # those whose tests it ran. None: the whole suite
    listed: tuple[TestResult, ...] | None = None  # the other tests, where it listed them
    apart: tuple[str, ...] | None = None  # the files that had no way to reach the other tests. None: any may have
    order: Order = "own"  # whether their tests were moved for that, and then left something behind
    stateful: bool = False  # the other tests left something behind in a process that they share
    rest_from: str = ""  # the tree whose whole run has given it the results of the tests that it did not run
    rewritten: bool = False  # its code had probes, or was a mutant
    hits: tuple[tuple[str, str], ...] = ()  # what those said: each word, with its detail
    measures: dict[str, float | None] = Field(default_factory=dict)  # None stands for what is no finite number
    measures_problem: str = ""  # what is wrong with the file that it wrote them to
    limit: float | None = None  # the seconds at which it was cut off, before the Gate's timeout
    used: dict[str, str] = Field(default_factory=dict)  # the commit of each other repo that it had

    @property
    def passed(self) -> bool:
        """Whether it exited with 0 and, if it has a report, that report is usable and holds no failure."""
        return (self.ending, self.exit_code) == ("exited", 0) and not failures(self.tests) and not self.report_problem

    @property
    def fails_beyond_tests(self) -> bool:
        """Whether a part of its command failed, or never ran, that no failed test can answer for."""
        return self.rest in ("failed", "unreached")


class TestFunction(NamedTuple):
    """A test is its function, whatever rows it has. With no name, it is a whole file or folder."""

    file: str
    name: str

    def __str__(self) -> str:
        return "::".join(part for part in self if part) or "the whole suite"

    @property
    def title(self) -> str:
        """The name without the classes or suites around it."""
        return self.name.rpartition(SEPARATOR)[2]


def function_of(test: TestResult) -> TestFunction:
    return TestFunction(test.file, test.name)


def by_function(tests: Iterable[TestResult] | None) -> Iterator[tuple[TestFunction, Iterator[TestResult]]]:
    """Groups the rows that stand together, which is much quicker than `function_of` for each."""
    return ((TestFunction(*key), rows) for key, rows in groupby(tests or (), attrgetter("file", "name")))


def functions_of(tests: Iterable[TestResult] | None) -> Iterator[TestFunction]:
    """Yields the function of each test, but only once for rows that stand together."""
    return (function for function, _ in by_function(tests))


def id_of(test: TestResult) -> str:
    function = f"{test.file}::{test.name}" if test.file and test.name else str(function_of(test))
    return f"{function}[{test.row}]" if test.row else function


def within(path: str, folder: str) -> bool:
    """Whether `folder` is this path or holds it. The empty one is the repo's root."""
    return folder in ("", ".", path) or path.startswith(f"{folder}/")


def holders_of(path: str) -> set[str]:
    """Every `folder` that the path is `within`, to look up in place of trying each of thousands."""
    return {"", ".", path, *(path[:at] for at, letter in enumerate(path) if letter == "/")}


def failures(tests: Iterable[TestResult] | None) -> list[TestResult]:
    return [test for test in tests or () if test.outcome in ("failed", "broken")]


def unloaded(tests: Iterable[TestResult] | None) -> list[TestResult]:
    """The files, packages or whole suites that did not import or compile."""
    return [test for test in failures(tests) if not test.name]


def passes(tests: Iterable[TestResult] | None) -> list[TestResult]:
    return [test for test in tests or () if test.outcome == "passed" and test.name]


def ran(tests: Iterable[TestResult] | None) -> list[TestResult]:
    return [test for test in tests or () if test.outcome in ("passed", "failed") and test.name]
