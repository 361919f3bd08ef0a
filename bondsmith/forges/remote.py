"""A repo's remote: reads its branches, pushes to it, and connects to its forge if it has one."""

import re
import shlex
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.base.event_loop import in_thread
from bondsmith.base.redaction import Redactor
from bondsmith.config.settings import Settings
from bondsmith.facts.forges import PullRequest
from bondsmith.facts.scope import Scope
from bondsmith.forges.addresses import ForgeRepo, find_forge_repo
from bondsmith.forges.port import Forge, NewPullRequest, Refused
from bondsmith.forges.tokens import find_token, git_environment
from bondsmith.git import lfs, submodules
from bondsmith.git.command import CHECK_REMOTE, GitFailed
from bondsmith.git.origin import HEADS, Origin, remote_branches, upstream
from bondsmith.git.secrets import added_secrets
from bondsmith.git.store import PushRejected, Store
from bondsmith.hosts.port import OnWait

MAX_SECRETS_SHOWN = 20
_ACCESS_DENIED = re.compile(
    r"Authentication failed|could not read (Username|Password)|error: 40[13]|denied", re.IGNORECASE
)


@dataclass(frozen=True)
class Remotes:
    """The remotes of a Feature's repos."""

    scope: Scope
    stores: Mapping[str, Store]  # by repo name
    settings: Settings
    env: Mapping[str, str]  # of the command that started the run, with its tokens
    on_wait: OnWait
    redactor: Callable[[], Redactor]  # blocks, and gives one that knows the secrets that must not be pushed

    async def find(self, repo: str) -> "Remote | None":
        origin = await upstream(Origin.parse(self.scope.repos[repo].origin), self.env)
        return Remote(self, repo, origin, find_forge_repo(origin.location, self.settings, self.env)) if origin else None

    async def require(self, repo: str) -> "Remote":
        if remote := await self.find(repo):
            return remote
        where = self.scope.repos[repo].origin
        raise Refused("has no remote to push to", where=where, fix="add one there with `git remote add origin URL`")

    @asynccontextmanager
    async def connect(self, repo: ForgeRepo) -> AsyncIterator[Forge]:
        from bondsmith.forges.connection import connect  # httpx is slow to load, and most runs never need it

        token = await find_token(repo.forge, self.settings, self.env)
        async with connect(repo, token, self.env, self.on_wait) as forge:
            yield forge


@dataclass(frozen=True)
class Remote:
    remotes: Remotes
    repo: str
    origin: Origin
    forge_repo: ForgeRepo | None  # None for plain git

    @property
    def store(self) -> Store:
        return self.remotes.stores[self.repo]

    @property
    def branch(self) -> str:
        """The Feature's branch."""
        return f"bondsmith/{self.remotes.scope.feature}"

    def forge(self) -> AbstractAsyncContextManager[Forge]:
        if not self.forge_repo:
            raise Refused("is on no known forge", where=self.origin.location, fix="add a [forges.NAME] for it")
        return self.remotes.connect(self.forge_repo)

    async def _env(self) -> Mapping[str, str]:
        return await git_environment(self.origin.location, self.remotes.settings, self.remotes.env)

    async def tip(self, branch: str) -> str | None:
        args = ("ls-remote", "--", self.origin.location, HEADS + branch)
        listed = await self.origin.contact(await self._env(), self.store.git, *args)
        if listed.code:
            raise await self._unreachable(f"git cannot read this repo: {listed.stderr}")
        rows = (line.split("\t") for line in listed.text.splitlines())
        return next((commit for commit, ref in rows if ref == HEADS + branch), None)

    async def fetch(self, commit: str) -> str:
        await self.store.fetch_commit(self.origin, commit, await self._env())
        return commit

    async def fetch_tip(self, branch: str) -> str | None:
        if tip := await self.tip(branch):
            await self.store.complete(await self.fetch(tip), await self._env())
        return tip

    async def foreign_tip(self, commit: str) -> str | None:
        """The branch's tip, if it has commits that are not in this one and that this Feature did not push."""
        tip = await self.tip(self.branch)
        if not tip or self.store.get_ref(self._pushed_ref(tip)):
            return None
        return None if await self.store.is_ancestor(await self.fetch(tip), commit) else tip

    def _pushed_ref(self, commit: str) -> str:
        return f"refs/{self.branch}/offered/{commit}"

    async def push(self, commit: str, branch: str) -> None:
        """Pushes a commit. It replaces only what this Feature pushed, which is noted first in case of a crash."""
        if (tip := await self.tip(branch)) == commit:
            return
        await self._refuse_secrets(commit, tip)
        await self._refuse_unpublished_pins(commit)
        await self.store.set_ref(self._pushed_ref(commit), commit)
        replacing = tip if tip and self.store.get_ref(self._pushed_ref(tip)) else None
        try:
            fork = self.remotes.scope.commits[self.repo].fork
            await lfs.push(self.store.objects, self.store.origin, self.origin, commit, fork, await self._env())
            await self.store.push(self.origin, commit, branch, await self._env(), replacing)
        except PushRejected as rejected:
            raise self._refused(rejected.what, branch) from None
        except GitFailed as failed:
            raise await self._unreachable(failed.what) from None

    async def _refuse_secrets(self, commit: str, tip: str | None) -> None:
        """Raises `Refused` if the push would add a secret. One that the remote has already is not added."""
        scope, redactor = self.remotes.scope, await in_thread(self.remotes.redactor)
        bases = [scope.commits[self.repo].fork]
        if not await added_secrets(self.store, commit, bases, redactor, scope.allowed):
            return
        bases += filter(None, (tip and await self.fetch(tip), await self.fetch_tip(scope.repos[self.repo].base_branch)))
        if places := await added_secrets(self.store, commit, bases, redactor, scope.allowed):
            feature, shown = scope.feature, places[:MAX_SECRETS_SHOWN]
            allow = shlex.join(["bondsmith", "allow", feature, *(place.id for place in places)])
            fix = (
                f"if it is made up, or once you have revoked it, run `{allow}`, then `bondsmith resume {feature}`.\n"
                f"  {await self._how_to_take_out(places[0].commit, commit)}"
            )
            what = f"nothing was pushed, since a secret is at {'; '.join(map(str, shown))}"
            raise Refused(what, where=self.repo, fix=fix)

    async def _how_to_take_out(self, first: str, head: str) -> str:
        """Says how to be rid of a secret that came with the commit `first`. The Feature's branch is never rewritten."""
        feature, tip = self.remotes.scope.feature, self.store.get_ref(HEADS + self.branch)
        if not (tip and await self.store.is_ancestor(first, tip)):
            clone = f"the clone that `bondsmith path {feature}` prints"
            return f"Otherwise rewrite those commits in {clone}, then `bondsmith resume {feature} --no-worker`"
        own = f"{feature}-{head[:10]}"
        fetch = shlex.join(["git", "fetch", str(self.store.git), f"{self.branch}:{own}"])
        return (
            "Otherwise ship it by hand, since a Feature's proven commits cannot be rewritten. In your checkout,\n"
            f"  run `{fetch}`, rewrite the branch {own} without it, prove that with `bondsmith check`, and push it"
        )

    async def _refuse_unpublished_pins(self, commit: str) -> None:
        """Raises `Refused` if the commit moves a submodule to a commit that nobody could fetch."""
        base, feature = self.remotes.scope.commits[self.repo].fork, self.remotes.scope.feature
        old, new = [await in_thread(submodules.present, self.store.objects, each) for each in (base, commit)]
        if not (moved := [path for path in old if new.get(path, old[path]) != old[path]]):
            return
        sources = await self.store.submodule_sources(base, self.remotes.env, self.origin)  # no URL of a Worker's
        for path in moved:
            source = next(reversed(sources[path]), None)
            if source and not await self._has_commit(source, new[path]):
                push = ["git", "-C", str(self.store.git), "push", source.location, f"{new[path]}:{HEADS}{self.branch}"]
                what = f"nothing was pushed, since the submodule {path} is at {new[path][:10]}, which its remote lacks"
                fix = f"push that commit with `{shlex.join(push)}`,\n  then `bondsmith resume {feature}`"
                raise Refused(what, where=self.repo, fix=fix)

    async def _has_commit(self, submodule: Origin, commit: str) -> bool:
        env = await git_environment(submodule.location, self.remotes.settings, self.remotes.env)
        env = {"GIT_ALLOW_PROTOCOL": submodules.allowed_protocols(self.origin), **env}
        tips = set((await remote_branches(submodule, env, self.store.git)).commits.values())
        if commit in tips:
            return True
        for tip in sorted(tips):
            await self.store.fetch_commit(submodule, tip, env)
            if await self.store.is_ancestor(commit, tip):
                return True
        return False

    async def propose(self, proposal: NewPullRequest) -> PullRequest | None:
        """Pushes the branch, and opens its pull request unless it has one. Plain git has none."""
        if self.forge_repo and not await self.tip(proposal.base):
            what = f"has no branch {proposal.base} to merge into"
            raise Refused(what, where=self.forge_repo.url, fix=f"push {proposal.base} there first")
        await self.push(proposal.commit, proposal.branch)
        if not self.forge_repo:
            return None
        async with self.forge() as forge:
            return await forge.caught_up(await forge.open_pull_request(proposal), proposal.commit)

    def _refused(self, output: str, branch: str) -> Refused:
        where, feature = self.origin.location, self.remotes.scope.feature
        what = "\n".join(
            line.rstrip() for line in output.splitlines() if not line.startswith(("hint:", "error: failed"))
        )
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
        if not (self.forge_repo and where.startswith("http") and _ACCESS_DENIED.search(what)):
            return EnvironmentFailed(what, where=where, fix=CHECK_REMOTE)
        token = await find_token(self.forge_repo.forge, self.remotes.settings, self.remotes.env)
        expired = f"the token from {token.source} has expired, or may not write here"
        cause = expired if token.secret else "there is no token"
        return EnvironmentFailed(f"{cause}: {token.hidden_in(what)}", where=where, fix=token.fix)
