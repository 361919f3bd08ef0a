"""Saves the Feature's issue as a document. Without a forge, the user's own text stands for it."""

from bondsmith.features.actions.context import ActionContext, ActionFailed
from bondsmith.forges.issues import issue_ref, save_issue
from bondsmith.forges.records import ISSUE_TEXT, read_document


async def run(context: ActionContext) -> None:
    if ref := await issue_ref(context.remotes, context.documents, context.issue):
        await save_issue(ref, context.remotes, context.documents)
    elif not read_document(context.documents, ISSUE_TEXT).strip():
        if not context.brief.strip():
            raise ActionFailed(f"the Feature has no issue: write one in {context.documents.own / ISSUE_TEXT}")
        await context.write(ISSUE_TEXT, context.brief)
