"""The verbs about a round of feedback on the pull requests."""

from collections.abc import Iterable
from typing import Any

from bondsmith.base.text import counted
from bondsmith.facts.feedback import FEEDBACK, REPLIES, REVISIONS, Feedback, parse_feedback, parse_replies, plan_faults
from bondsmith.facts.needs import Document, Facts, Need
from bondsmith.facts.tasks import parse_tasks
from bondsmith.verbs.verb import ParsingVerb, unless_faults
from bondsmith.verbs.verdict import Verdict


class FeedbackVerb(ParsingVerb):
    def needs(self) -> Iterable[Need[Any]]:
        return (Document(FEEDBACK),)

    def feedback(self, facts: Facts) -> Feedback:
        return parse_feedback(facts[Document(FEEDBACK)])


class HasFeedback(FeedbackVerb):
    """`read_feedback` found a comment, a failed CI result or a commit that no round has answered."""

    name = "has_feedback"

    def judge_parsed(self, facts: Facts) -> Verdict:
        items = self.feedback(facts).open
        found = counted(len(items), "item") if items else "nothing new"
        return Verdict(holds=bool(items), required="new feedback", found=found)


class FeedbackCovered(FeedbackVerb):
    """Each item of the round is in the `covers` of a Task of `revisions.json`, or has a reply in `replies.json`."""

    name = "feedback_covered"

    def needs(self) -> Iterable[Need[Any]]:
        return (*super().needs(), Document(REVISIONS), Document(REPLIES))

    def judge_parsed(self, facts: Facts) -> Verdict:
        tasks = parse_tasks(facts[Document(REVISIONS)], REVISIONS, list(self.scope.repos))
        replies = parse_replies(facts[Document(REPLIES)])
        faults = list(plan_faults(self.feedback(facts), tasks, replies))
        found = f"{counted(len(tasks), 'Task')}, {len(replies)} replied to"
        return unless_faults(faults, "a Task or a reply for each item of feedback", found)


class FeedbackAnswered(FeedbackVerb):
    """`answer_feedback` has answered each item of the round on its pull request."""

    name = "feedback_answered"

    def judge_parsed(self, facts: Facts) -> Verdict:
        feedback = self.feedback(facts)
        faults = [f"{item.id} is not answered" for item in feedback.open]
        return unless_faults(faults, "an answer to each item", f"{counted(len(feedback.items), 'item')} answered")
