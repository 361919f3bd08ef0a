"""Finds the change to judge, and the config that it is judged by."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bondsmith.base.errors import BadInput
from bondsmith.base.text import counted, named
from bondsmith.config.repo import CONFIG_PATH
from bondsmith.facts.scope import Commits, Repo, Scope
from bondsmith.facts.tasks import Kind
from bondsmith.gates.repo_config import load_repo
from bondsmith.git.branches import default_base
from bondsmith.git.origin import Origin, find_origin, user_changes
from bondsmith.git.store import Store
from bondsmith.home.paths import Home


@dataclass(frozen=True)
class CheckOptions:
    """What the user asked `check` for."""

    folder: Path
    env: Mapping[str, str]
    base: str | None = None
    head: str = "HEAD"
    kind: Kind = "behaviour"
    allowed: tuple[str, ...] = ()
    config: Path | None = None
    flow: str = "check"


@dataclass(frozen=True)
class Change:
    store: Store
    repo: Repo
    commits: Commits
    scope: Scope
    uncommitted: tuple[str, ...]

    def notices(self) -> Iterator[str]:
        """Yields a notice of each thing that the user may take to be judged, and is not."""
        if self.uncommitted:
            files = counted(len(self.uncommitted), "file")
            yield f"Uncommitted work is not judged ({files}: {named(self.uncommitted)}). Commit it to have it judged."
        if self.commits.base == self.commits.head:
            yield f"There is no commit here that {self.repo.base_branch} lacks. Name an earlier base with --base."
        before, after = (self.store.entry(commit, CONFIG_PATH) for commit in (self.commits.base, self.commits.head))
        if before and before != after:
            yield f"The change edits {CONFIG_PATH}, which has no say in how the change itself is judged."
        elif after and self.repo.config_source == f"{self.repo.origin}/{CONFIG_PATH}":
            yield f"The change adds {CONFIG_PATH}, and is judged by it: read that file before you trust the verdict."


async def find_change(home: Home, options: CheckOptions) -> Change:
    origin = await checkout_at(options.folder, options.env)
    store = await Store.open(home, origin)
    head = await store.fetch(options.head, options.env)
    branch = options.base or await default_base(origin, options.env)
    if not (base := await store.merge_base(await store.fetch(branch, options.env), head)):
        fix = "in a shallow clone, run `git fetch --unshallow`; otherwise name another --base"
        raise BadInput(f"{options.head} and {branch} have no commit in common", where=origin.location, fix=fix)
    repo = await load_repo(store, branch, base, options.config, options.env, head)
    scope = Scope.of_change(repo, base, head).but(kind=options.kind, allowed=options.allowed)
    return Change(store, repo, scope.commits[repo.name], scope, await user_changes(origin, options.env))


async def checkout_at(folder: Path, env: Mapping[str, str]) -> Origin:
    try:
        return await find_origin(".", env, folder)
    except BadInput as error:
        raise BadInput(error.what, where=error.where, fix=error.fix.partition(", or name one")[0]) from None
