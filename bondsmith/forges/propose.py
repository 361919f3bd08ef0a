"""Takes a commit from the store to a pull request."""

from bondsmith.facts.forges import PullRequest
from bondsmith.forges.port import Proposal, Refused
from bondsmith.forges.remote import Remote, connect_to
from bondsmith.gather.sources import Sources


async def propose(sources: Sources, repo: str, proposal: Proposal) -> PullRequest | None:
    """Pushes the branch, and opens its pull request or finds the first try's. Plain git has none."""
    remote = await Remote.of(sources, repo)
    if remote.site and not await remote.tip(proposal.base):
        what = f"has no branch {proposal.base} to merge into"
        raise Refused(what, where=remote.site.url, fix=f"push {proposal.base} there first")
    await remote.push(proposal.commit, proposal.branch)
    if not remote.site:
        return None
    async with connect_to(remote.site, sources) as forge:
        return await forge.caught_up(await forge.open_pull_request(proposal), proposal.commit)
