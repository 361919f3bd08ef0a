"""Ends a round: one comment on each pull request says what became of its items, which then count as handled."""

from collections.abc import Iterator, Sequence

from bondsmith.base.redaction import Redactor
from bondsmith.facts.feedback import (
    FEEDBACK,
    REPLIES,
    REVISIONS,
    FeedbackItem,
    FeedbackReply,
    parse_feedback,
    parse_replies,
)
from bondsmith.facts.tasks import Task, parse_tasks
from bondsmith.features.actions.context import ActionContext
from bondsmith.forges.description import headline
from bondsmith.forges.markdown import line
from bondsmith.forges.records import read_document, write_record
from bondsmith.forges.remote import Remote, connect_to

OPENING = "Bondsmith has been through the new feedback."


async def run(errand: ActionContext) -> None:
    sources, documents = errand.sources, errand.documents
    feedback = parse_feedback(read_document(documents, FEEDBACK))
    tasks = parse_tasks(read_document(documents, REVISIONS), REVISIONS, list(sources.scope.repos))
    replies = parse_replies(read_document(documents, REPLIES))
    for repo, number in dict.fromkeys((item.repo, item.pull) for item in feedback.open):
        if number and (site := (await Remote.of(sources, repo)).site):
            items = [item for item in feedback.open if item.repo == repo]
            body = "\n".join(text for item in items for text in _answer(errand, item, tasks, replies))
            async with connect_to(site, sources) as forge:
                await forge.comment(number, " ".join(item.key for item in items), f"{OPENING}\n\n{body}")
    write_record(documents, FEEDBACK, feedback.answered())


def _answer(
    errand: ActionContext, item: FeedbackItem, tasks: Sequence[Task], replies: Sequence[FeedbackReply]
) -> Iterator[str]:
    hide = Redactor(errand.sources.env).text
    yield f"- On [{line(item.summary)}](<{item.url}>):" if item.url else f"- On {line(item.summary)}:"
    for task in (task for task in tasks if item.id in task.covers):
        commit, title = errand.sources.scope.commits[task.repo].head, headline(hide(task.title or task.goal))
        yield f"  - Proven and pushed, in {line(task.repo)} at {commit}: {line(title)}"
    yield from (f"  - A model replies: {line(hide(reply.text))}" for reply in replies if reply.to == item.id)
