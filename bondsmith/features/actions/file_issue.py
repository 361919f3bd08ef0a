"""Files the diagnosis as an issue. With plain git, it only becomes the Feature's own `issue.md`."""

from bondsmith.base.redaction import Redactor
from bondsmith.features.actions.context import ActionContext, ActionFailed
from bondsmith.forges.description import headline
from bondsmith.forges.feature_issue import issue_ref, take_down
from bondsmith.forges.issues import IssueRef
from bondsmith.forges.markdown import inert, inert_markdown
from bondsmith.forges.records import ISSUE_TEXT, read_document
from bondsmith.forges.remote import Remote, connect_to
from bondsmith.forges.sites import Site

DIAGNOSIS = "diagnosis.md"


async def run(errand: ActionContext) -> None:
    sources = errand.sources
    if not (diagnosis := Redactor(sources.env).text(read_document(errand.documents, DIAGNOSIS)).strip()):
        raise ActionFailed(f"there is nothing to file: write {errand.documents.own / DIAGNOSIS}")
    if ref := await (_add_to_given_issue if errand.issue else _file)(errand, diagnosis):
        errand.say(f"the diagnosis is at {(await take_down(ref, sources, errand.documents)).url}")
    else:
        errand.documents.write(ISSUE_TEXT, diagnosis)
        errand.say("no repo is on a known forge, so no issue was filed")


def _key(errand: ActionContext) -> str:
    """The same on a repeat, and another for a later Feature of this name."""
    return "\n".join((errand.branch, errand.brief, *errand.bases.values()))


async def _add_to_given_issue(errand: ActionContext, diagnosis: str) -> IssueRef | None:
    if ref := await issue_ref(errand.sources, errand.issue):
        async with connect_to(ref.site, errand.sources) as forge:
            await forge.comment(ref.number, _key(errand), inert_markdown(diagnosis))
    return ref


async def _file(errand: ActionContext, diagnosis: str) -> IssueRef | None:
    if not (site := await _first_site(errand)):
        return None
    first, _, rest = diagnosis.partition("\n")
    title, body = (first, rest.strip()) if first.startswith("# ") else (errand.brief or first, diagnosis)
    async with connect_to(site, errand.sources) as forge:
        issue = await forge.file_issue(_key(errand), inert(headline(title)), inert_markdown(body))
    return IssueRef(site, issue.number)


async def _first_site(errand: ActionContext) -> Site | None:
    remotes = [await Remote.find(errand.sources, repo) for repo in errand.sources.scope.repos]
    return next((remote.site for remote in remotes if remote and remote.site), None)
