"""Starts a round: writes down the feedback that no round has answered, and clears the last round's plan."""

from collections.abc import Mapping

from bondsmith.base.text import counted
from bondsmith.facts.feedback import FEEDBACK, REPLIES, REVISIONS, Feedback, Replies
from bondsmith.facts.tasks import TaskGraph
from bondsmith.features.actions.context import ActionContext
from bondsmith.forges.feedback import feedback_on
from bondsmith.forges.records import read_record, write_record
from bondsmith.forges.remote import Remote
from bondsmith.forges.shipment import Shipment, changed_repos

FEEDBACK_TEXT = "feedback.md"
NOTHING_NEW = "nothing new: no review comment or failed CI is waiting for an answer"


async def run(errand: ActionContext) -> None:
    sources, said = errand.sources, []
    earlier = read_record(errand.documents, FEEDBACK, Feedback) or Feedback()
    for repo in changed_repos(sources, errand.tasks):
        if remote := await Remote.find(sources, repo):
            shipment = Shipment(remote, sources.scope.commits[repo].head)
            said += await feedback_on(shipment, earlier.handled)
    feedback = earlier.next_round([each.item.but(length=len(each.text)) for each in said])
    write_record(errand.documents, REVISIONS, TaskGraph(tasks=()))
    write_record(errand.documents, REPLIES, Replies(replies=()))
    errand.documents.write(FEEDBACK_TEXT, _text(feedback, {each.item.key: each.text for each in said}))
    write_record(errand.documents, FEEDBACK, feedback)
    later = f"; {feedback.left} more are left for the next round" if feedback.left else ""
    errand.say(f"{counted(len(feedback.items), 'new item')} of feedback{later}" if feedback.items else NOTHING_NEW)


def _text(feedback: Feedback, texts: Mapping[str, str]) -> str:
    sections = [f"## {item.id}, in {item.repo}: {item.summary}\n\n{texts[item.key]}" for item in feedback.items]
    return "\n\n".join(["# Feedback", *(sections or [NOTHING_NEW])]) + "\n"
