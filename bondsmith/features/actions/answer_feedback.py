"""Ends a round: one comment on each pull request says what became of its items, which then count as handled."""

from collections.abc import Iterator, Sequence

from bondsmith.facts.forges import (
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
from bondsmith.flow.proof_conditions import is_whole
from bondsmith.forges.markdown import headline, line
from bondsmith.forges.records import read_document

OPENING = "Bondsmith has been through the new feedback."


async def run(context: ActionContext) -> None:
    documents = context.documents
    feedback = parse_feedback(read_document(documents, FEEDBACK))
    tasks = parse_tasks(read_document(documents, REVISIONS), REVISIONS, list(context.scope.repos))
    replies = parse_replies(read_document(documents, REPLIES))
    for repo, number in dict.fromkeys((item.repo, item.pull) for item in feedback.open):
        if number and (remote := await context.remotes.require(repo)).forge_repo:
            items = [item for item in feedback.open if item.repo == repo]
            body = "\n".join(text for item in items for text in _answer(context, item, tasks, replies))
            async with remote.forge() as forge:
                await forge.comment(number, " ".join(item.key for item in items), f"{OPENING}\n\n{body}")
    await context.write(FEEDBACK, feedback.answered())


def _answer(
    context: ActionContext, item: FeedbackItem, tasks: Sequence[Task], replies: Sequence[FeedbackReply]
) -> Iterator[str]:
    yield f"- On [{line(item.summary)}](<{item.url}>):" if item.url else f"- On {line(item.summary)}:"
    for task in (task for task in tasks if item.id in task.covers):
        commit, title = context.scope.commits[task.repo].head, headline(context.redacted(task.title or task.goal))
        done = "Proven and pushed" if is_whole(context.checked.get(task.repo, ())) else "Pushed"
        yield f"  - {done}, in {line(task.repo)} at {commit}: {line(title)}"
    yield from (
        f"  - A model replies: {line(context.redacted(reply.text))}" for reply in replies if reply.to == item.id
    )
