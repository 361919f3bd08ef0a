"""The Facts that come from running Gates."""

from dataclasses import dataclass

from bondsmith.facts.needs import Need, T
from bondsmith.facts.results import GateResult, TestResult


@dataclass(frozen=True)
class Baseline:
    result: GateResult
    untested: bool = False  # the commit has no tests yet, in its report or in its source

    @property
    def tests(self) -> tuple[TestResult, ...]:
        return () if self.untested else self.result.tests or ()

    @property
    def usable(self) -> bool:
        """Whether it tells which tests there are, and which of them pass."""
        return self.result.ending == "exited" and (self.untested or any(test.name for test in self.tests))


@dataclass(frozen=True)
class RunAndBaseline:
    """A Gate's run on a commit. The baseline is run only where it takes one to judge that."""

    result: GateResult
    baseline: Baseline | None = None


@dataclass(frozen=True)
class CanaryRun:
    result: GateResult  # less the canary
    canary: tuple[TestResult, ...]  # what the report says of it
    hosts: tuple[str, ...]  # the files that it was added to; none where no test file runs


@dataclass(frozen=True)
class OfCommit(Need[T]):
    repo: str
    gate: str
    commit: str


@dataclass(frozen=True)
class OfGateChange(Need[T]):
    """About one Gate, between the commit that counts as old and the new one."""

    repo: str
    gate: str
    old: str
    new: str


class GateRun(OfCommit[GateResult]):
    """With the declared flaky tests run again, and with only those touched files that count against it."""


class BaselineRun(OfCommit[Baseline]):
    """The run on a commit that others are compared with."""


class GateRunAndBaseline(OfCommit[RunAndBaseline]):
    """The run on a commit, to be judged against the Step's `base`."""


class NewTestsOnOldCode(OfGateChange[GateResult]):
    """In a Flow whose red changed only tests, this is the tree of red, and needs no run of its own."""


class OldTestsOnNewCode(OfGateChange[CanaryRun]):
    """A canary rides on this run."""


class CanaryWithNewTests(OfGateChange[CanaryRun | None]):
    """None where the new tests are the old ones, and the canary has already run with those."""
