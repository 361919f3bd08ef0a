"""Files the diagnosis as an issue. With plain git, it only becomes the Feature's own `issue.md`."""

from bondsmith.features.actions.context import ActionContext, ActionFailed
from bondsmith.forges.addresses import ForgeRepo
from bondsmith.forges.issues import IssueRef, issue_ref, save_issue
from bondsmith.forges.markdown import headline, inert, inert_markdown
from bondsmith.forges.records import ISSUE_TEXT, read_document
from bondsmith.verbs.rules.markdown import split_title

DIAGNOSIS = "diagnosis.md"


async def run(context: ActionContext) -> None:
    if not (diagnosis := context.redacted(read_document(context.documents, DIAGNOSIS)).strip()):
        raise ActionFailed(f"there is nothing to file: write {context.documents.own / DIAGNOSIS}")
    if ref := await (_add_to_given_issue if context.issue else _file)(context, diagnosis):
        context.say(f"the diagnosis is at {(await save_issue(ref, context.remotes, context.documents)).url}")
    else:
        await context.write(ISSUE_TEXT, diagnosis)
        context.say("no repo is on a known forge, so no issue was filed")


def _key(context: ActionContext) -> str:
    """Identifies the diagnosis: the same on a repeat, and another for a later Feature of this name."""
    return "\n".join((context.branch, context.brief, *context.bases.values()))


async def _add_to_given_issue(context: ActionContext, diagnosis: str) -> IssueRef | None:
    if ref := await issue_ref(context.remotes, context.documents, context.issue):
        async with context.remotes.connect(ref.forge_repo) as forge:
            await forge.comment(ref.number, _key(context), inert_markdown(diagnosis))
    return ref


async def _file(context: ActionContext, diagnosis: str) -> IssueRef | None:
    if not (forge_repo := await _first_forge_repo(context)):
        return None
    title, body = split_title(diagnosis)
    async with context.remotes.connect(forge_repo) as forge:
        issue = await forge.file_issue(
            _key(context), inert(headline(title or context.brief or body)), inert_markdown(body)
        )
    return IssueRef(forge_repo, issue.number)


async def _first_forge_repo(context: ActionContext) -> ForgeRepo | None:
    remotes = [await context.remotes.find(repo) for repo in context.scope.repos]
    return next((remote.forge_repo for remote in remotes if remote and remote.forge_repo), None)
