"""Pushes each changed repo's branch, and opens or updates its pull request."""

from bondsmith.base.redaction import Redactor
from bondsmith.facts.forges import PullRequest
from bondsmith.features.actions.context import ActionContext, ActionFailed
from bondsmith.forges.description import Description
from bondsmith.forges.feature_issue import issue_ref
from bondsmith.forges.feedback import must_not_be_closed
from bondsmith.forges.port import Proposal
from bondsmith.forges.propose import propose
from bondsmith.forges.records import (
    ISSUE,
    PULL_REQUESTS,
    IssueRecord,
    Link,
    PullRequests,
    links_in,
    read_record,
    write_record,
)
from bondsmith.forges.shipment import Shipment, shipments
from bondsmith.proof.markdown import proof_markdown

STATUS = "The proof is in the pull request's description."


async def run(errand: ActionContext) -> None:
    if not (changed := await shipments(errand.sources, errand.tasks)):
        raise ActionFailed("there is nothing to ship: the Feature's branch has no commit of its own in any repo")
    _record(errand, {})
    description = await _description(errand, changed)
    pulls = [(shipment, await _send(errand, shipment, description)) for shipment in changed]
    for shipment, pull in pulls:  # only now is every link known
        if pull and pull.state == "open":
            async with shipment.forge() as forge:
                await forge.describe(pull, _body(errand, shipment, description))
                await forge.mark_proven(shipment.head, STATUS, pull.url)


async def _description(errand: ActionContext, changed: list[Shipment]) -> Description:
    record = read_record(errand.documents, ISSUE, IssueRecord)
    return Description(
        feature=errand.sources.scope.feature,
        brief=errand.brief,
        tasks=errand.tasks,
        issue=await issue_ref(errand.sources, errand.issue),
        issue_title=record.title if record else "",
        sites={shipment.repo: shipment.remote.site for shipment in changed},
    )


def _body(errand: ActionContext, shipment: Shipment, description: Description) -> str:
    urls = {repo: link.url for repo, link in links_in(errand.documents).items()}
    proof = f"### Proof\n\nShipped at {shipment.head}.\n\n{proof_markdown(errand.sources, shipment.repo)}"
    return Redactor(errand.sources.env).text(description.body(shipment.repo, urls, proof))


async def _send(errand: ActionContext, shipment: Shipment, description: Description) -> PullRequest | None:
    """Commits that come after a merge get a pull request of their own."""
    earlier = await shipment.pull()
    must_not_be_closed(earlier)
    if await shipment.landed(earlier):
        return earlier
    base = earlier.base if earlier and earlier.state == "open" else shipment.base
    title = Redactor(errand.sources.env).text(description.title)
    proposal = Proposal(errand.branch, shipment.head, base, title, _body(errand, shipment, description))
    if pull := await propose(errand.sources, shipment.repo, proposal):
        _record(errand, {shipment.repo: Link(number=pull.number, url=pull.url)})
    plain = (
        f"pushed {errand.branch} to {shipment.remote.origin.location}, which is on no known forge: merge it yourself"
    )
    errand.say(f"{shipment.repo}: {pull.url if pull else plain}")
    return pull


def _record(errand: ActionContext, links: dict[str, Link]) -> None:
    write_record(errand.documents, PULL_REQUESTS, PullRequests(repos=links_in(errand.documents) | links))
