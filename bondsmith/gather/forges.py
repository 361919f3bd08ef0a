"""Gathers the Facts about remotes and forges."""

from bondsmith.facts import forges
from bondsmith.facts.needs import MissingFact
from bondsmith.forges.branches import FeatureBranch
from bondsmith.forges.issues import issue_ref
from bondsmith.forges.remote import Remotes
from bondsmith.gather.sources import Sources, fact, gathers


def remotes_of(sources: Sources) -> Remotes:
    return Remotes(sources.scope, sources.stores, sources.settings, sources.env, sources.on_wait, sources.redactor)


@gathers(forges.RemoteOf)
async def remote_of(need: forges.RemoteOf, sources: Sources) -> str | None:
    remote = await remotes_of(sources).find(need.repo)
    return remote.origin.location if remote else None


@gathers(forges.ForgeOf)
async def forge_of(need: forges.ForgeOf, sources: Sources) -> str | None:
    remote = await remotes_of(sources).find(need.repo)
    return remote.forge_repo.url if remote and remote.forge_repo else None


@gathers(forges.RemoteBranch)
async def remote_branch(need: forges.RemoteBranch, sources: Sources) -> str | None:
    remote = await remotes_of(sources).require(need.repo)
    return await remote.tip(remote.branch)


@gathers(forges.PullRequestOf)
async def pull_request_of(need: forges.PullRequestOf, sources: Sources) -> forges.PullRequest | None:
    remote = await remotes_of(sources).require(need.repo)
    return await FeatureBranch(remote, sources.scope.commits[need.repo].head, sources.documents).pull()


@gathers(forges.Landed)
async def landed(need: forges.Landed, sources: Sources) -> bool:
    branch = FeatureBranch(await remotes_of(sources).require(need.repo), need.commit, sources.documents)
    return await branch.landed(await fact(forges.PullRequestOf(need.repo), sources))


@gathers(forges.CiOf)
async def ci_of(need: forges.CiOf, sources: Sources) -> tuple[forges.CiResult, ...]:
    if not (remote := await remotes_of(sources).require(need.repo)).forge_repo:
        return ()
    async with remote.forge() as forge:
        return tuple(await forge.ci(need.commit))


@gathers(forges.ReviewsOf)
async def reviews_of(need: forges.ReviewsOf, sources: Sources) -> tuple[forges.Review, ...]:
    remote = await remotes_of(sources).require(need.repo)
    if not (pull := await fact(forges.PullRequestOf(need.repo), sources)):
        return ()
    async with remote.forge() as forge:
        return tuple(await forge.reviews(pull.number))


@gathers(forges.FeatureIssue)
async def feature_issue(need: forges.FeatureIssue, sources: Sources) -> forges.Issue:
    if not (ref := await issue_ref(remotes_of(sources), sources.documents, "")):
        raise MissingFact("no issue was read or filed")
    async with remotes_of(sources).connect(ref.forge_repo) as forge:
        return await forge.issue(ref.number)
