"""What a condition comes to, and what only the user may answer."""

from typing import Literal

from bondsmith.base.frozen import Frozen
from bondsmith.facts.decisions import Question

Cell = Literal["baseline", "new_tests_on_old_code", "old_tests_on_new_code", "head", "canary", "recorded"]


class CitedRun(Frozen):
    """A Gate run that a verdict rests on."""

    cell: Cell
    repo: str
    gate: str
    tree: str
    host: str
    folder: str  # under the home; holds result.json and output.log
    summary: str


class Verdict(Frozen):
    condition: str = ""
    holds: bool
    required: str
    found: str
    evidence: str = ""  # the failing tests' output, a diff: bounded, for people and for the next prompt
    allow: tuple[str, ...] = ()  # the tests or files that the user could honestly allow
    fault: Literal["code", "tests", "environment"] = "code"  # "environment" is "could not check": no Worker mends it
    questions: tuple[Question, ...] = ()
    runs: tuple[CitedRun, ...] = ()

    @property
    def waits(self) -> bool:
        return not self.holds and any(question.open for question in self.questions)
