"""Stores the accepted lessons, proposes the accepted rules, and remembers every answer."""

from datetime import UTC, datetime

from bondsmith.base.event_loop import in_thread
from bondsmith.features.actions.context import ActionContext
from bondsmith.learning.knowledge import Fit, add_entry
from bondsmith.learning.reviews import learning_in, remember
from bondsmith.learning.rule_proposals import propose_rules, proposed_rules
from bondsmith.review.candidates import LessonCandidate


async def run(context: ActionContext) -> None:
    home = context.sources.home
    learning = learning_in(context.documents, context.scope)
    for each in learning.accepted_lessons:
        path = await in_thread(add_entry, home, each.lesson.id, _fit(each), each.lesson.title, each.text, abandon=False)
        context.say(f"Stored the lesson {path}")
    for repo in learning.accepted_rules:
        await propose_rules(context.remotes, learning, repo)
        if proposed := await proposed_rules(context.remotes, learning, repo):
            context.say(f"Proposed Triage rules for {repo}: {proposed[0]}")
    for settled in learning.settled("accept", "edit", "reject"):  # last: a rule that was not pushed comes up again
        await in_thread(remember, home, settled, abandon=False)


def _fit(candidate: LessonCandidate) -> Fit:
    lesson = candidate.lesson
    return Fit(
        repos=() if lesson.any_repo else candidate.origins,
        roles=lesson.roles,
        files=lesson.files,
        types=tuple(sorted({each.finding.type for each in candidate.evidence})),
        since=datetime.now(UTC),
    )
