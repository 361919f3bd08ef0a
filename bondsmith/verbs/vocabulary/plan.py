"""The verbs about what comes before the code: notes on the repos, a spec and a Task graph."""

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from bondsmith.base.text import counted
from bondsmith.facts.needs import Document, Facts, Needs, RepoPaths
from bondsmith.facts.scope import Question, digest_of
from bondsmith.facts.tasks import Task, parse_tasks
from bondsmith.verbs.rules.markdown import RepoPathIndex, criteria, criterion_number
from bondsmith.verbs.verb import Param, ParsingVerb, once_answered, unless_faults
from bondsmith.verbs.verdict import Verdict


class CitedFilesExist(ParsingVerb):
    """The document cites a file, and each that it cites is in a repo's HEAD. A path followed by `(new)` is exempt."""

    name = "cited_files_exist"
    params = (Param.DOCUMENT,)

    @property
    def _listings(self) -> list[RepoPaths]:
        return [RepoPaths(repo, commits.head) for repo, commits in self.scope.commits.items()]

    def needs(self) -> Needs:
        return [*super().needs(), *self._listings]

    def judge_parsed(self, facts: Facts) -> Verdict:
        files = [f"{listing.repo}/{path}" for listing in self._listings for path in facts[listing]]
        tree = RepoPathIndex(files)
        cited = tree.cited(facts[Document(self.args[0])])
        faults = [f"{path} does not exist" for path in cited if path not in tree]
        if files and not cited:
            faults = ["it cites no file: give each path in backticks"]
        return unless_faults(faults, "citations of files that exist", counted(len(cited), "file"))


class NumberedCriteria(ParsingVerb):
    """Under a title "Acceptance criteria", the document has a numbered list in which no number repeats."""

    name = "numbered_criteria"
    params = (Param.DOCUMENT,)

    def judge_parsed(self, facts: Facts) -> Verdict:
        numbers = criteria(facts[Document(self.args[0])])
        faults = [f"the number {number} is used {uses} times" for number, uses in Counter(numbers).items() if uses > 1]
        if not numbers:
            faults = ['no numbered list under a title "Acceptance criteria"']
        return unless_faults(faults, "numbered acceptance criteria", f"{len(numbers)} numbered")


class GraphVerb(ParsingVerb):
    def tasks(self, facts: Facts) -> tuple[Task, ...]:
        return parse_tasks(facts[Document(self.args[0])], self.args[0], list(self.scope.repos))


class ValidTasks(GraphVerb):
    """The document is a Task graph with a Task in it, and no cycle, unknown repo, unknown need or repeated id."""

    name = "valid_tasks"
    params = (Param.DOCUMENT,)

    def judge_parsed(self, facts: Facts) -> Verdict:
        number = len(self.tasks(facts))
        return Verdict(holds=number > 0, required="a valid graph of at least 1 Task", found=counted(number, "Task"))


class CoversCriteria(GraphVerb):
    """Each acceptance criterion of the second document is in the `covers` of a Task of the first, and no other is."""

    name = "covers_criteria"
    params = (Param.DOCUMENT, Param.DOCUMENT)

    def judge_parsed(self, facts: Facts) -> Verdict:
        numbers = set(criteria(facts[Document(self.args[1])]))
        faults = list(self._faults(self.tasks(facts), numbers))
        return unless_faults(faults, "a Task for every acceptance criterion", f"all {len(numbers)} are covered")

    def _faults(self, tasks: tuple[Task, ...], numbers: set[int]) -> Iterator[str]:
        if not numbers:
            yield f"{self.args[1]} has no numbered acceptance criteria"
        covered = {criterion_number(each) for task in tasks for each in task.covers}
        yield from (f"no Task covers criterion {number}" for number in sorted(numbers) if number not in covered)
        for task in tasks:
            unknown = [each for each in task.covers if criterion_number(each) not in numbers]
            yield from (f"{task.id} covers {each!r}, which is no criterion of {self.args[1]}" for each in unknown)


class PlanApproved(GraphVerb):
    """The user has accepted each Task that is a `refactor` or has `may_change_tests`. The Step waits until then."""

    name = "plan_approved"
    params = (Param.DOCUMENT,)

    def judge_parsed(self, facts: Facts) -> Verdict:
        questions = [self._question(task) for task in self.tasks(facts) if self._asks(task)]
        required = "the user's word on each refactor Task and may_change_tests"
        refusals = [refusal for question in questions if (refusal := self._refusal(question))]
        if refusals and not any(question.open for question in questions):
            return unless_faults(refusals, required, "").but(questions=tuple(questions))
        return once_answered(questions, required, f"{len(questions)} accepted" if questions else "none is proposed")

    def _asks(self, task: Task) -> list[str]:
        asks = []
        if task.kind == "refactor" and self.scope.kind != "refactor":  # else `init --kind` has said so
            asks.append("is a refactor, with no failing test first")
        if tests := ", ".join(task.may_change_tests):
            asks.append(f"may change {tests}")
        return asks

    def _question(self, task: Task) -> Question:
        asked = self.scope.question_id(f"{PurePosixPath(self.args[0]).stem}/{task.id}")
        digest = digest_of([task.repo, task.goal, task.kind, sorted(task.may_change_tests)])
        return Question(
            id=asked,
            summary=f"Task {task.id} {' and '.join(self._asks(task))}",
            digest=digest,
            open=self.scope.decision(asked, digest) is None,
            detail=f"{task.title}\n{task.goal}".strip(),
        )

    def _refusal(self, question: Question) -> str | None:
        decision = self.scope.decision(question.id, question.digest)
        if decision is None or decision.answer == "accept":
            return None
        said = "rejected" if decision.answer == "reject" else "wants a change to"
        return f'the user {said} "{question.summary}"' + (f": {decision.reason}" if decision.reason else "")
