"""Where a repo is published, as git sees it. For plain git, this is all there is."""

import re
import shlex
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.config.settings import Settings
from bondsmith.forges.access import git_environment
from bondsmith.forges.port import Forge, Refused
from bondsmith.forges.sites import Site, find_site
from bondsmith.forges.tokens import find_token
from bondsmith.gather.sources import Sources
from bondsmith.git import transfer
from bondsmith.git.branches import HEADS, REACH
from bondsmith.git.command import ANY_CODE, GitFailed, run_git
from bondsmith.git.origin import Origin, upstream
from bondsmith.git.store import Store

_NOT_LET_IN = re.compile(
    r"Authentication failed|could not read (Username|Password)|error: 40[13]|denied", re.IGNORECASE
)


async def site_of(origin: str, settings: Settings, env: Mapping[str, str]) -> Site | None:
    """The forge of a repo that was given by URL, or of the remote of one that was given as a checkout."""
    published = await upstream(Origin.parse(origin), env)
    return find_site(published.location, settings, env) if published else None


def connect_to(site: Site, sources: Sources) -> AbstractAsyncContextManager[Forge]:
    from bondsmith.forges.connection import connect  # httpx is slow to load, and most runs never need it

    return connect(site, sources.settings, sources.env, sources.on_wait)


@dataclass(frozen=True)
class Remote:
    sources: Sources
    repo: str
    origin: Origin
    site: Site | None

    @classmethod
    async def find(cls, sources: Sources, repo: str) -> "Remote | None":
        origin = await upstream(Origin.parse(sources.scope.repos[repo].origin), sources.env)
        return cls(sources, repo, origin, find_site(origin.location, sources.settings, sources.env)) if origin else None

    @classmethod
    async def of(cls, sources: Sources, repo: str) -> "Remote":
        if remote := await cls.find(sources, repo):
            return remote
        where = sources.scope.repos[repo].origin
        raise Refused("has no remote to push to", where=where, fix="add one there with `git remote add origin URL`")

    @property
    def store(self) -> Store:
        return self.sources.stores[self.repo]

    @property
    def branch(self) -> str:
        """The Feature's."""
        return f"bondsmith/{self.sources.scope.feature}"

    async def _env(self) -> Mapping[str, str]:
        return await git_environment(self.origin.location, self.sources.settings, self.sources.env)

    async def tip(self, branch: str) -> str | None:
        env = self.origin.access(await self._env()) | {"GIT_DIR": str(self.store.git)}
        listed = await run_git(("ls-remote", "--", self.origin.location, HEADS + branch), env, codes=ANY_CODE)
        if listed.code:
            raise await self._unreachable(f"git cannot read this repo: {listed.said}")
        rows = (line.split("\t") for line in listed.text.splitlines())
        return next((commit for commit, ref in rows if ref == HEADS + branch), None)

    async def fetch(self, commit: str) -> str:
        await transfer.fetch(self.store, self.origin, commit, await self._env())
        return commit

    async def strange_tip(self, commit: str) -> str | None:
        """The branch's tip, if it has commits that are not in this one and that this Feature did not push."""
        tip = await self.tip(self.branch)
        if not tip or self.store.get_ref(self._offer(tip)):
            return None
        return None if await self.store.is_ancestor(await self.fetch(tip), commit) else tip

    def _offer(self, commit: str) -> str:
        return f"refs/{self.branch}/offered/{commit}"

    async def push(self, commit: str, branch: str) -> None:
        """Replaces only what this Feature pushed, which is noted beforehand in case of a crash."""
        if (tip := await self.tip(branch)) == commit:
            return
        await self.store.set_ref(self._offer(commit), commit)
        replacing = tip if tip and self.store.get_ref(self._offer(tip)) else None
        try:
            await self.store.push(self.origin, commit, branch, await self._env(), replacing)
        except transfer.PushRejected as rejected:
            raise self._refused(rejected.what, branch) from None
        except GitFailed as failed:
            raise await self._unreachable(failed.what) from None

    def _refused(self, said: str, branch: str) -> Refused:
        where, feature = self.origin.location, self.sources.scope.feature
        what = "\n".join(line.rstrip() for line in said.splitlines() if not line.startswith(("hint:", "error: failed")))
        if "[remote rejected]" in what:
            fix = f"do as the remote says; if {branch} is protected there, allow yourself to push to it"
            return Refused(what, where=where, fix=fix)
        pull = shlex.join(["git", "pull", "--no-rebase", where, branch])
        fix = (
            f"the branch there has commits that {feature} lacks. To drop them, delete that branch.\n"
            f"  To keep them, run `{pull}` in the clone of {self.repo} (see `bondsmith path {feature}`),\n"
            f"  and then `bondsmith resume {feature} --no-worker`"
        )
        return Refused(what, where=where, fix=fix)

    async def _unreachable(self, what: str) -> EnvironmentFailed:
        where = self.origin.location
        if not (self.site and where.startswith("http") and _NOT_LET_IN.search(what)):
            return EnvironmentFailed(what, where=where, fix=REACH)
        token = await find_token(self.site.forge, self.sources.settings, self.sources.env)
        cause = (
            f"the token from {token.source} has expired, or may not write here" if token.secret else "there is no token"
        )
        return EnvironmentFailed(f"{cause}: {token.hidden_in(what)}", where=where, fix=token.fix)
