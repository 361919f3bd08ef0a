"""A trial of edits: the Tasks that were held out for it, the user's leave to spend, and their word on each edit.

The Driver keeps the `Trial` and the `Figures` apart from the documents, of which every Worker gets a copy.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from pydantic import Field

from bondsmith.base.errors import BadInput
from bondsmith.base.frozen import Frozen
from bondsmith.base.text import counted, paragraphs
from bondsmith.config.budget import Budget
from bondsmith.facts.needs import Need
from bondsmith.facts.scope import Decision, Question, Scope, digest_of
from bondsmith.review.edits import EDITS, ConfigEdit, Edit, Editable, LessonEdit, PromptEdit, parse_edits

SPEND = "spend"
HEADROOM = 3  # times the likely cost, so that an edit that harms is seen to, and is not cut off
NOT_MEASURED = "Not measured, so nothing shows that it helps."
_DOLLARS = re.compile(r"\$?\s*([0-9]{1,7}(\.[0-9]+)?)")


class HeldOut(Frozen):
    feature: str
    phase: str
    task: str
    flow: str  # the digest of its Flow as that stood when the trial began


class Trial(Frozen):
    format: int = 1
    id: str
    found: str  # what the mining came to, in a sentence
    held_out: tuple[HeldOut, ...] = ()
    likely: Budget = Budget()  # for one replay of them all; None where that is not known
    limit: Budget = Budget()  # for all replays together, in a unit whose likely cost is not known
    sessions: dict[str, str] = Field(default_factory=dict)  # those that may be cited, each with what it shows
    editable: Editable = Editable()


class Figures(Frozen):
    verdict: str
    sentence: str
    table: str
    among: tuple[str, ...]  # the digests of the edits that share the level


@dataclass(frozen=True)
class TrialRecords:
    trial: Trial
    figures: Mapping[str, Figures]  # by the edit's digest


@dataclass(frozen=True)
class OfTrial(Need[TrialRecords]):
    """What the Driver has kept of the Feature's trial."""


@dataclass(frozen=True)
class NotInEffect(Need[Mapping[str, str]]):
    """By id, each accepted edit that is not where it belongs, with the reason."""


@dataclass(frozen=True)
class Proposal:
    """The edits of one Feature. Each property raises `BadInput` where their document is wrong."""

    records: TrialRecords
    documents: Mapping[str, str]
    scope: Scope

    @property
    def trial(self) -> Trial:
        return self.records.trial

    @cached_property
    def written(self) -> tuple[Edit, ...]:
        return parse_edits(self.documents[EDITS]) if EDITS in self.documents and self.trial.sessions else ()

    @cached_property
    def faults(self) -> list[str]:
        editable, faults = self.trial.editable, []
        if len(self.written) > editable.most:
            faults.append(f"the held-out Tasks are enough for {counted(editable.most, 'edit')}, and no more")
        for edit in self.written:
            unknown = (each for each in edit.sessions if each not in self.trial.sessions)
            faults += (f"{edit.id} cites {each!r}, which is no session that shows a pattern" for each in unknown)
            faults += [f"{edit.id}: {fault}"] if (fault := edit.fault(editable)) else []
        return faults

    @property
    def edits(self) -> tuple[Edit, ...]:
        if self.faults:
            raise BadInput(self.faults[0], where=EDITS, fix="correct that edit, or remove it")
        return self.written

    @property
    def _replays(self) -> int:
        return len(self.edits) + 1

    @property
    def _bound(self) -> Budget:
        likely, times = self.trial.likely, HEADROOM * self._replays
        usd = likely.usd and max(round(likely.usd * times, 2), 0.01)
        return Budget(usd=usd, tokens=likely.tokens and likely.tokens * times).over(self.trial.limit)

    @cached_property
    def _leave(self) -> tuple[Question, Decision | None]:
        likely, bound, count = self.trial.likely, self._bound, self._replays
        money = f"${likely.usd * count:,.2f}" if likely.usd else "an unknown sum"
        tokens = f"{likely.tokens * count:,}" if likely.tokens else "an unknown number of"
        summary = (
            f"Replay {counted(len(self.trial.held_out), 'held-out Task')} {count} times, to measure "
            f"{counted(len(self.edits), 'edit')}? Likely cost: {money} and {tokens} tokens. "
            f"It stops at ${bound.usd:,.2f} or {bound.tokens:,} tokens."
        )
        detail = paragraphs(
            *(f"{edit.id}: {edit.summary}\n{edit.shown}".strip() for edit in self.edits),
            "One replay is of the unchanged set-up. If you reject this, each edit is offered as not measured.\n"
            "To stop at another sum, answer `edit` with the dollars as the reason.",
        )

        def refusal(decision: Decision) -> str:
            is_sum = decision.answer != "edit" or _DOLLARS.fullmatch(decision.reason.strip())
            return "" if is_sum else "Give a number of dollars, such as 20."

        return self._asked(SPEND, summary, detail, [edit.digest for edit in self.edits], refusal)

    @property
    def leave(self) -> Question:
        return self._leave[0]

    @property
    def budget(self) -> Budget | None:
        """What each replay may spend; None without the user's leave."""
        if not (decision := self._leave[1]) or decision.answer == "reject":
            return None
        own = _DOLLARS.fullmatch(decision.reason.strip()) if decision.answer == "edit" else None
        usd = float(own[1]) if own else self._bound.usd or 0
        return Budget(usd=usd / self._replays, tokens=(self._bound.tokens or 0) // self._replays)

    def figures(self, edit: Edit) -> Figures | None:
        found = self.records.figures.get(edit.digest)
        return found if found and {each.digest for each in self.edits} <= set(found.among) else None

    def sentence(self, edit: Edit) -> str:
        return figures.sentence if (figures := self.figures(edit)) else NOT_MEASURED

    def evidence(self, edit: Edit) -> str:
        figures = self.figures(edit)
        cited = "\n".join(f"- {each}: {self.trial.sessions[each]}" for each in dict.fromkeys(edit.sessions))
        why = f"Its author says, which is no evidence: {' '.join(edit.why.split())}"
        return paragraphs(
            edit.shown, f"It goes to {self._place(edit)}.", figures.table if figures else "", f"It cites:\n{cited}", why
        )

    def _place(self, edit: Edit) -> str:
        match edit:
            case PromptEdit():
                prompt = self.trial.editable.prompts[edit.prompt]
                if not prompt.repo:
                    file = prompt.file if prompt.file.startswith("/") else f"the home's {prompt.file}"
                    return file + (", in a new copy of the shipped Flow" if prompt.copy_of else "")
                repo = prompt.repo
            case ConfigEdit():
                repo = edit.repo
            case _:
                return "the Knowledge base" if isinstance(edit, LessonEdit) else "the home's settings"
        return f"the remote of {repo}, as a pull request or a branch"

    def _choice(self, edit: Edit) -> tuple[Question, Decision | None]:
        def refusal(decision: Decision) -> str:
            reworded = f"Other words would need figures of their own: put them in {EDITS}, or accept or reject these."
            return reworded if decision.answer == "edit" else ""

        summary = f"{self.sentence(edit)} The edit: {edit.summary}."
        return self._asked(f"edit/{edit.id}", summary, self.evidence(edit), edit.digest, refusal)

    @property
    def choices(self) -> list[Question]:
        return [self._choice(edit)[0] for edit in self.edits]

    @property
    def accepted(self) -> list[Edit]:
        return [edit for edit in self.edits if (decision := self._choice(edit)[1]) and decision.answer == "accept"]

    def _asked(
        self, local: str, summary: str, detail: str, about: object, refusal: Callable[[Decision], str]
    ) -> tuple[Question, Decision | None]:
        """Binds a decision to all that is shown. After a refusal, a longer digest opens the Question again."""
        id, digest = self.scope.question_id(local), digest_of([self.trial.id, summary, detail, about])
        decision = self.scope.decisions.get(id)
        decision = decision if decision and decision.digest.startswith(digest) else None
        if decision and (why := refusal(decision)):
            return Question(
                id=id, summary=f"{summary} {why}", digest=digest + digest_of(decision.digest), detail=detail
            ), None
        return Question(id=id, summary=summary, digest=digest, open=not decision, detail=detail), decision
