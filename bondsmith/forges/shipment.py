"""One repo's part of a Feature, on its way into the base branch."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from bondsmith.facts.forges import PullRequest, is_changed
from bondsmith.facts.tasks import Task
from bondsmith.forges.order import merge_order
from bondsmith.forges.port import Forge, Refused
from bondsmith.forges.records import links_in
from bondsmith.forges.remote import Remote, connect_to
from bondsmith.gather.sources import Sources
from bondsmith.git.merging import Conflict, merge_trees


@dataclass(frozen=True)
class Shipment:
    remote: Remote
    head: str

    @property
    def repo(self) -> str:
        return self.remote.repo

    @property
    def base(self) -> str:
        return self.remote.sources.scope.repos[self.repo].base_branch

    def forge(self) -> AbstractAsyncContextManager[Forge]:
        if not self.remote.site:
            raise Refused("is on no known forge", where=self.remote.origin.location, fix="add a [forges.NAME] for it")
        return connect_to(self.remote.site, self.remote.sources)

    async def pull(self) -> PullRequest | None:
        """The pull request that `ship` opened, as it is now."""
        link = links_in(self.remote.sources.documents).get(self.repo)
        if not (link and self.remote.site):
            return None
        async with self.forge() as forge:
            return await forge.pull_request(link.number)

    async def landed(self, pull: PullRequest | None) -> bool:
        """People may add to a pull request before they merge it. After a squash, only the changes are in the base."""
        if not self.remote.site:
            return await self._is_in(self.base)
        if not pull or pull.state != "merged":
            return False
        merged = pull.head if pull.head == self.head else await self.remote.fetch(pull.head)
        return await self.remote.store.is_ancestor(self.head, merged) or await self._is_in(pull.base)

    async def _is_in(self, base: str) -> bool:
        store, tip = self.remote.store, await self._base_tip(base)
        if not tip:
            return False
        return await store.is_ancestor(self.head, tip) or await merge_trees(store, tip, self.head) == store.tree(tip)

    async def conflicts(self, base: str) -> tuple[str, ...]:
        tip = await self._base_tip(base)
        merged = tip and await merge_trees(self.remote.store, tip, self.head)
        return merged.files if isinstance(merged, Conflict) else ()

    async def _base_tip(self, base: str) -> str | None:
        tip = await self.remote.tip(base)
        return tip and await self.remote.fetch(tip)


def changed_repos(sources: Sources, tasks: Sequence[Task]) -> list[str]:
    """In the order in which they are merged."""
    commits = sources.scope.commits
    return [repo for repo in merge_order(list(commits), tasks) if is_changed(commits[repo])]


async def shipments(sources: Sources, tasks: Sequence[Task]) -> list[Shipment]:
    heads = {repo: sources.scope.commits[repo].head for repo in changed_repos(sources, tasks)}
    return [Shipment(await Remote.of(sources, repo), head) for repo, head in heads.items()]
