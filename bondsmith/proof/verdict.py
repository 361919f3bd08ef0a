"""What a condition comes to, and what only the user may answer."""

from typing import Literal

from bondsmith.contract import Contract

Answer = Literal["accept", "reject", "edit"]
Cell = Literal["baseline", "new_tests_on_old_code", "old_tests_on_new_code", "head", "canary", "recorded"]


class Question(Contract):
    """Something for the user to decide. One that is not open was settled by a rule, which the user can overrule."""

    id: str
    summary: str
    digest: str  # of what is asked: a Decision about other content does not answer it
    open: bool = True
    detail: str = ""


class Decision(Contract):
    answer: Answer
    digest: str
    reason: str = ""  # with `edit`, the user's own wording


class Run(Contract):
    """A Gate run that a verdict rests on."""

    cell: Cell
    repo: str
    gate: str
    tree: str
    host: str
    folder: str  # under the home; holds result.json and output.log
    summary: str


class Verdict(Contract):
    condition: str = ""
    holds: bool
    required: str
    found: str
    evidence: str = ""  # the failing tests' output, a diff: bounded, for people and for the next prompt
    allow: tuple[str, ...] = ()  # the tests or files that the user could honestly allow
    fault: Literal["code", "tests", "environment"] = "code"  # "environment" is "could not check": no Worker mends it
    questions: tuple[Question, ...] = ()
    runs: tuple[Run, ...] = ()

    @property
    def waits(self) -> bool:
        return not self.holds and any(question.open for question in self.questions)
