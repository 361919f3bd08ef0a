"""What the verbs that parse documents share."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from bondsmith.errors import BadInput
from bondsmith.proof.facts import Document, Facts, MissingFact, Need
from bondsmith.proof.verb import FeatureVerb
from bondsmith.proof.verdict import Question, Verdict

MAX_FAULTS_SHOWN = 50


class ParsingVerb(FeatureVerb):
    """A document that cannot be parsed is a missing Fact, so it holds a Step even from a `when`."""

    def needs(self) -> Iterable[Need[Any]]:
        return [Document(name) for name in self.args]

    def judge(self, facts: Facts) -> Verdict:
        try:
            return self.judge_parsed(facts)
        except BadInput as error:
            raise MissingFact(f"a valid document ({str(error).splitlines()[0]})\n{error}") from None

    @abstractmethod
    def judge_parsed(self, facts: Facts) -> Verdict: ...


def unless_faults(faults: Sequence[str], required: str, otherwise: str) -> Verdict:
    """Holds where there is no fault. `found` names the first, and the evidence lists them."""
    more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
    found = faults[0] + more if faults else otherwise
    evidence = "\n".join(faults[:MAX_FAULTS_SHOWN]) if more else ""
    return Verdict(holds=not faults, required=required, found=found, evidence=evidence)


def once_answered(questions: Sequence[Question], required: str, otherwise: str) -> Verdict:
    """Waits for the user while any of the Questions is open."""
    waiting = [question.id for question in questions if question.open]
    found = f"waiting for the user on {', '.join(waiting[:MAX_FAULTS_SHOWN])}" if waiting else otherwise
    return Verdict(holds=not waiting, required=required, found=found, questions=tuple(questions))
