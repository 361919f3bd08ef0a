"""The verbs that compare a measure with a number, or with a share of its value at the base."""

from abc import abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from statistics import median
from typing import ClassVar

from bondsmith.base.errors import BadInput, nearest
from bondsmith.base.text import named
from bondsmith.facts.measures import DIFF, OF_A_DIFF, DiffMeasures, Measured
from bondsmith.facts.needs import Facts, MissingFact, Needs
from bondsmith.facts.results import GateResult, failures
from bondsmith.verbs.gate_verb import GateVerb
from bondsmith.verbs.rules.evidence import noted, output_of, outputs, summary
from bondsmith.verbs.verb import Param
from bondsmith.verbs.verdict import Verdict


class MeasureVerb(GateVerb):
    params = (Param.MEASURE, Param.BOUND)
    words: ClassVar[str]

    @classmethod
    def check(cls, args: tuple[str, ...]) -> None:
        gate, _, name = args[0].partition(".")
        if gate == DIFF and name not in OF_A_DIFF:
            raise BadInput(f"there is no measure {args[0]!r}", fix=nearest(args[0], (f"{DIFF}.{n}" for n in OF_A_DIFF)))
        if gate == DIFF and args[1].endswith("%"):
            raise BadInput(f"{args[0]} has no value at the base to take a share of", fix="give a number")

    @classmethod
    def requirement(cls, args: tuple[str, ...]) -> str:
        return f"{args[0]} {cls.words} {args[1]}" + (" of its value at the base" if args[1].endswith("%") else "")

    @abstractmethod
    def is_within(self, value: Fraction, bound: Fraction) -> bool: ...

    @property
    def _is_share(self) -> bool:
        return self.args[1].endswith("%")

    @property
    def _of_the_diff(self) -> DiffMeasures | None:
        is_asked = self.args[0].partition(".")[0] == DIFF
        return DiffMeasures(self.repo_name, self.commits.base, self.commits.head) if is_asked else None

    @property
    def _of_a_gate(self) -> Measured:
        (gate,) = self.selected(f"gate:{self.args[0].partition('.')[0]}")
        return Measured(self.repo_name, gate, self.commits.head, self.commits.base if self._is_share else "")

    def needs(self) -> Needs:
        return (self._of_the_diff or self._of_a_gate,)

    def judge(self, facts: Facts) -> Verdict:
        if self._of_the_diff:
            value = facts[self._of_the_diff][self.args[0].partition(".")[2]]
            return self._compared(Fraction(value), Fraction(self.args[1]), f"{value:,}")
        measured = facts[self._of_a_gate]
        runs = (
            *(self.cite("baseline", run) for run in measured.base),
            *(self.cite("head", run) for run in measured.head),
        )
        try:
            before = self._values(measured.base, "the base") if self._is_share else []
        except MissingFact as gap:  # no change can mend that
            what, _, evidence = str(gap).partition("\n")
            required = self.requirement(self.args)
            verdict = Verdict(holds=False, required=required, found=f"missing: {what}", evidence=evidence, runs=runs)
            return verdict.but(fault="environment").because("environment", what)
        where = f"HEAD without the edit of {named(measured.restored)}" if measured.restored else "HEAD"
        return self._of_runs(self._values(measured.head, where), before, where).but(runs=runs)

    def _of_runs(self, now: Sequence[Fraction], before: Sequence[Fraction], where: str) -> Verdict:
        bound, found = Fraction(self.args[1].rstrip(" %")), f"{_spread(now)} at {where}"
        if before:
            bound = median(before) * bound / 100
            found += f" and {_spread(before)} at the base"
            found += f", which is {float(median(now) / median(before) * 100):.4g}%" if median(before) else ""
        found += f", by the medians of {len(now)} runs" if len(now) > 1 else ""
        return self._compared(median(now), bound, found)

    def _compared(self, value: Fraction, bound: Fraction, found: str) -> Verdict:
        required = self.requirement(self.args) + (f", which is {_shown(bound)}" if self._is_share else "")
        verdict = Verdict(holds=self.is_within(value, bound), required=required, found=found)
        said = f"{self.args[0]} is {found}"
        if verdict.holds:
            return verdict.but(notes=noted("measure", [said] if self.commits.head != self.commits.base else []))
        return verdict.because("other", f"{said}, and has to be {required.removeprefix(f'{self.args[0]} ')}")

    def _values(self, runs: Sequence[GateResult], where: str) -> list[Fraction]:
        """Takes each number as it was written, so that 110% of 10 is no more than 11."""
        if len({run.host for run in runs}) > 1:
            raise MissingFact(f"{self.args[0]} was measured on several hosts: {named(run.host for run in runs)}")
        return [Fraction(repr(self._value(run, where))) for run in runs]

    def _value(self, run: GateResult, where: str) -> float:
        name, lacking = self.args[0].partition(".")[2], f"{self.args[0]} at {where}, since the Gate {run.gate}"
        if not run.passed:
            raise MissingFact(
                f"{lacking} fails there: {summary(run)}\n{outputs(failures(run.tests)) or output_of(run)}"
            )
        if run.measures_problem:
            raise MissingFact(f"{lacking} wrote a file to $BONDSMITH_MEASURES that {run.measures_problem}")
        if not run.measures:
            raise MissingFact(f'{lacking} wrote no measure\nHave it write {{"{name}": NUMBER}} to $BONDSMITH_MEASURES.')
        if name not in run.measures:
            raise MissingFact(f"{lacking} wrote only {named(run.measures)}")
        if (value := run.measures[name]) is None:
            raise MissingFact(f"{lacking} wrote no finite number for it")
        return value


def _shown(number: Fraction) -> str:
    return f"{int(number):,}" if number.denominator == 1 and abs(number) < 10**15 else f"{float(number):.6g}"


def _spread(values: Sequence[Fraction]) -> str:
    least, most = min(values), max(values)
    return _shown(median(values)) + (f" ({_shown(least)} to {_shown(most)})" if least != most else "")


class AtMost(MeasureVerb):
    """The measure at HEAD is no more than the bound. It is taken with the Gate's own scripts as they were at `base`."""

    name = "at_most"
    words = "at most"

    def is_within(self, value: Fraction, bound: Fraction) -> bool:
        return value <= bound


class AtLeast(MeasureVerb):
    """The measure at HEAD is no less than the bound. It is taken with the Gate's own scripts as they were at `base`."""

    name = "at_least"
    words = "at least"

    def is_within(self, value: Fraction, bound: Fraction) -> bool:
        return value >= bound
