"""The one issue that a Feature is about."""

from bondsmith.facts.forges import Issue
from bondsmith.forges.issues import IssueRef, as_document, at_url, locate
from bondsmith.forges.records import ISSUE, ISSUE_TEXT, IssueRecord, read_record, write_record
from bondsmith.forges.remote import connect_to
from bondsmith.gather.sources import Sources
from bondsmith.home.paths import DocumentFolder


async def issue_ref(sources: Sources, given: str) -> IssueRef | None:
    """The issue that was read or filed; else the one that was given to `init`."""
    if record := read_record(sources.documents, ISSUE, IssueRecord):
        return at_url(record.url, sources.settings, sources.env)
    origins = {name: repo.origin for name, repo in sources.scope.repos.items()}
    return await locate(given, origins, sources.settings, sources.env) if given else None


async def take_down(ref: IssueRef, sources: Sources, documents: DocumentFolder) -> Issue:
    async with connect_to(ref.site, sources) as forge:
        issue, comments = await forge.issue(ref.number), await forge.comments(ref.number)
    documents.write(ISSUE_TEXT, as_document(issue, comments))
    write_record(documents, ISSUE, IssueRecord(url=ref.url, title=issue.title))
    return issue
