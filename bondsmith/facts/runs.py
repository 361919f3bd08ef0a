"""The Facts that come from running Gates."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from bondsmith.config.repo import Gate
from bondsmith.facts.edits import Versions
from bondsmith.facts.needs import OfGateChange, OfGateCommit, OfRepo
from bondsmith.facts.results import GateResult, TestResult

RETURNS_EARLY = "It returns before it tests anything."  # the reason of a skip that is reported as a pass


@dataclass(frozen=True)
class Lack:
    """Something that a Gate goes without, though its user has it or the repo names it."""

    kind: Literal["variable", "token", "file", "built", "submodule", "package"]
    name: str  # or path
    command: str = ""  # that builds it, where one is known
    tests: tuple[TestResult, ...] = ()  # that fail or skip for want of it; one with no file is the whole run


@dataclass(frozen=True)
class Baseline:
    result: GateResult
    untested: bool = False  # the commit has no tests yet, in its report or in its source
    lacks: tuple[Lack, ...] = ()
    also: GateResult | None = None  # a run of further files, where `result` is of only some
    broken_by: tuple[str, ...] = ()  # the libraries whose new commits it fails with. `result` had the earlier ones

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
    files: tuple[str, ...]  # the files that it was added to; none where no test file runs


@dataclass(frozen=True)
class BaseFormRun:
    """A Gate's run on the new code, with some of its scripts or its linters' config as they were."""

    files: Mapping[str, Versions]
    runs: RunAndBaseline
    earlier: RunAndBaseline | None = None  # the same on the code before the Task, if a failure there excuses this


@dataclass(frozen=True)
class BaseFormRuns:
    runs: tuple[BaseFormRun, ...] = ()  # none where the change edits no such file
    allowed: tuple[str, ...] = ()  # the files that keep their new form on the user's word


# Why a test fails on the old code: it uses a name or module that is not there, or uses one in a form that it does not
# have there, such as with other parameters, or the code does something else.
Cause = Literal["missing_name", "other_form", "behaviour"]


@dataclass(frozen=True)
class ExplainedRun:
    result: GateResult
    failures: tuple[tuple[TestResult, Cause], ...]  # with no report, one failure stands for the whole suite


@dataclass(frozen=True)
class AddedGates(OfRepo[dict[str, Gate]]):
    """The Gates of the packages that a change adds. They are found first, since the condition then needs their runs."""

    condition: str


class GateRun(OfGateCommit[GateResult]):
    """The run on a commit, with declared flaky tests run again, and only the touched files that count against it."""


class RunAfterRemarks(OfGateCommit[GateResult | None]):
    """What stands for that run where only comments, docstrings or prose have changed since one that passed."""


class BaselineRun(OfGateCommit[Baseline]):
    """The run of the whole suite on a commit that others are compared with."""


class OldTestsOnOldCode(OfGateChange[Baseline]):
    """The baseline of a change. A test that passes on the new code may only have been listed, and counts as passed."""


class GateRunAndBaseline(OfGateCommit[RunAndBaseline]):
    """The run on a commit, to be judged against the Step's `base`."""


class RunForFailure(OfGateCommit[RunAndBaseline]):
    """The same, where a failure is wanted: of only the changed tests, if one of those fails."""


class WithBaseForms(OfGateCommit[BaseFormRuns]):
    """The runs on a commit without its edits of the Gate's scripts and its linters' config."""


class NewTestsOnOldCode(OfGateChange[GateResult]):
    """The run of the new tests on the old code. Where a commit changed only tests, that is its tree, and its run."""


class ChangedTestsAlone(OfGateChange[GateResult | None]):
    """The run on the new commit of only the changed test files. None where there is no such run to make."""


class SkippedEitherWay(OfGateChange[frozenset[str]]):
    """The ids of the rows of added tests that skip on the old code as on the new, while another row passes."""


class RedOnOldCode(OfGateChange[GateResult]):
    """The run on the old code of as many of the new tests as it takes to show a red."""


class RunForRed(OfGateChange[GateResult]):
    """That same run. It is not made where the kind is worked out from the diff, and needs no red."""


class FailuresOnOldCode(OfGateChange[ExplainedRun]):
    """The run of the new tests on the old code, with the cause of each failure."""


class OldTestsOnNewCode(OfGateChange[CanaryRun]):
    """The run of the old tests on the new code, with a canary added."""


class OldTestsAndScripts(OfGateChange[BaseFormRun | None]):
    """The run of the old tests on the new code, by the Gate's old scripts. None where those are as they were."""


class CanaryWithNewTests(OfGateChange[CanaryRun | None]):
    """The run of canaries among the new tests. None where no test changed: the canary ran with the old ones."""
