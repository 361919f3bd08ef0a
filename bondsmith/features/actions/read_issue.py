"""Writes the Feature's issue down as a document. Without a forge, the user's own text stands for it."""

from bondsmith.features.actions.context import ActionContext, ActionFailed
from bondsmith.forges.feature_issue import issue_ref, take_down
from bondsmith.forges.records import ISSUE_TEXT, read_document


async def run(errand: ActionContext) -> None:
    if ref := await issue_ref(errand.sources, errand.issue):
        await take_down(ref, errand.sources, errand.documents)
    elif not read_document(errand.documents, ISSUE_TEXT).strip():
        if not errand.brief.strip():
            raise ActionFailed(f"the Feature has no issue: write one in {errand.documents.own / ISSUE_TEXT}")
        errand.documents.write(ISSUE_TEXT, errand.brief)
