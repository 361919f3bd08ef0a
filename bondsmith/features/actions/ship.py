"""Pushes each changed repo's branch, and opens or updates its pull request."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.forges import PullRequest
from bondsmith.facts.tasks import Task
from bondsmith.features.actions.context import ActionContext, ActionFailed
from bondsmith.forges.addresses import ForgeRepo
from bondsmith.forges.branches import FeatureBranch, must_not_be_closed
from bondsmith.forges.issues import IssueRef, issue_ref
from bondsmith.forges.markdown import headline, inert, line
from bondsmith.forges.port import NewPullRequest
from bondsmith.forges.records import (
    ISSUE,
    PULL_REQUESTS,
    IssueRecord,
    PullRequestLink,
    PullRequests,
    links_in,
    read_record,
)
from bondsmith.proof.markdown import proof_markdown

MAX_BRIEF_LENGTH = 2000
MAX_TASKS_SHOWN = 30
STATUS = "The proof is in the pull request's description."


@dataclass(frozen=True)
class Description:
    """What the Feature's pull requests say."""

    feature: str
    brief: str
    tasks: Sequence[Task]
    issue: IssueRef | None
    issue_title: str
    forge_repos: Mapping[str, ForgeRepo | None]  # of the changed repos, in the order in which they are merged

    @property
    def title(self) -> str:
        subjects = (self.issue_title, self.brief, *(task.title for task in self.tasks), self.feature)
        return inert(next(filter(None, map(headline, subjects))))

    def body(self, repo: str, urls: Mapping[str, str], proof: str) -> str:
        """One repo's description. `urls` are those known so far. The proof is last, since a long body is cut."""
        brief = self.brief.strip()[:MAX_BRIEF_LENGTH]
        quotation = "\n".join(f"> {line(each)}" for each in brief.splitlines())
        parts = (self._about_the_issue(repo), quotation, "\n".join(self._tasks(repo)), self._order(repo, urls), proof)
        return "\n\n".join(filter(None, parts))

    def _about_the_issue(self, repo: str) -> str:
        """Refers to the issue. Of the pull requests on the issue's forge, the last to be merged closes it."""
        if not self.issue:
            return ""
        tracker = self.issue.forge_repo
        able = [name for name, each in self.forge_repos.items() if each and each.forge == tracker.forge]
        if repo not in able:
            return f"Part of {self.issue.url}"
        place = "" if self.forge_repos[repo] == tracker else tracker.slug
        return f"{'Closes' if repo == able[-1] else 'Part of'} {place}#{self.issue.number}"

    def _tasks(self, repo: str) -> Iterator[str]:
        own = [task for task in self.tasks if task.repo == repo and task.goal.strip() != self.brief.strip()]
        if own:
            yield "### Tasks\n"
        yield from (f"- {line(headline(task.title or task.goal))}" for task in own[:MAX_TASKS_SHOWN])
        if len(own) > MAX_TASKS_SHOWN:
            yield f"- and {len(own) - MAX_TASKS_SHOWN} more"

    def _order(self, repo: str, urls: Mapping[str, str]) -> str:
        if len(self.forge_repos) < 2:
            return ""
        places = {**urls, repo: "this pull request"}
        steps = (f"{n}. {line(name)}: {places.get(name, 'its branch')}" for n, name in enumerate(self.forge_repos, 1))
        return "\n".join(("### Merge in this order", "", *steps))


async def run(context: ActionContext) -> None:
    if not (changed := await context.changed_branches()):
        raise ActionFailed("there is nothing to ship: the Feature's branch has no commit of its own in any repo")
    await _record(context, {})
    description = await _description(context, changed)
    pulls = [(branch, await _send(context, branch, description)) for branch in changed]
    for branch, pull in pulls:  # only now is every link known
        if pull and pull.state == "open":
            async with branch.remote.forge() as forge:
                await forge.describe(pull, await _body(context, branch, description))
                await forge.mark_proven(branch.head, STATUS, pull.url)


async def _description(context: ActionContext, changed: list[FeatureBranch]) -> Description:
    record = read_record(context.documents, ISSUE, IssueRecord)
    return Description(
        feature=context.scope.feature,
        brief=context.brief,
        tasks=context.tasks,
        issue=await issue_ref(context.remotes, context.documents, context.issue),
        issue_title=record.title if record else "",
        forge_repos={branch.repo: branch.remote.forge_repo for branch in changed},
    )


async def _body(context: ActionContext, branch: FeatureBranch, description: Description) -> str:
    urls = {repo: link.url for repo, link in links_in(context.documents).items()}
    steps = await in_thread(proof_markdown, context.sources.home, context.scope, branch.repo)
    proof = f"### Proof\n\nShipped at {branch.head}.\n\n{steps}"
    return context.redacted(description.body(branch.repo, urls, proof))


async def _send(context: ActionContext, branch: FeatureBranch, description: Description) -> PullRequest | None:
    """Pushes a branch that is not merged. Commits that come after a merge get a pull request of their own."""
    earlier = await branch.pull()
    must_not_be_closed(earlier)
    if await branch.landed(earlier):
        return earlier
    base = earlier.base if earlier and earlier.state == "open" else branch.base
    title = context.redacted(description.title)
    proposal = NewPullRequest(context.branch, branch.head, base, title, await _body(context, branch, description))
    if pull := await branch.remote.propose(proposal):
        await _record(context, {branch.repo: PullRequestLink(number=pull.number, url=pull.url)})
        context.say(f"{branch.repo}: {pull.url}")
    else:
        pushed = f"pushed {context.branch} to {branch.remote.origin.location}"
        context.say(f"{branch.repo}: {pushed}, which is on no known forge: merge it yourself")
    return pull


async def _record(context: ActionContext, links: dict[str, PullRequestLink]) -> None:
    await context.write(PULL_REQUESTS, PullRequests(repos=links_in(context.documents) | links))
