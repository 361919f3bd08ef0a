"""Finds the repos that a config `uses` where there is no Feature: each is the checkout beside the user's, at HEAD."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bondsmith.base.errors import BadInput
from bondsmith.base.event_loop import in_thread
from bondsmith.base.text import named
from bondsmith.config.repo import CONFIG_PATH, DETECTED, Gate, RepoConfig
from bondsmith.config.settings import Settings
from bondsmith.facts.scope import Libraries, Repo, Scope
from bondsmith.gates.library_plan import check_name
from bondsmith.gates.repo_config import load_repo, read_repo_file, repo_with
from bondsmith.git.origin import find_origin, user_changes
from bondsmith.git.store import Store
from bondsmith.home.paths import Home


@dataclass
class Siblings:
    home: Home
    settings: Settings
    env: Mapping[str, str]
    repos: dict[str, Repo] = field(default_factory=dict)
    stores: dict[str, Store] = field(default_factory=dict)
    heads: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)  # which copy of each was taken

    async def find(self, repo: Repo, store: Store, users: tuple[str, ...] = ()) -> None:
        """Adds those that a repo uses, and those that they use. `users` led to this one."""
        users += (repo.name,)
        for gate, name in ((gate, name) for gate, table in repo.config.gates.items() for name in table.uses):
            where = f"{repo.name}: {repo.config_source}: gates.{gate}.uses"
            if name in users:
                cycle = " uses ".join((*users[users.index(name) :], name))
                raise BadInput(f"a cycle: {cycle}", where=where, fix="remove one of those from `uses`")
            if name not in self.repos:
                check_name(name, where)
                await self._add(name, store, where)
                await self.find(self.repos[name], self.stores[name], users)

    def added_to(self, scope: Scope) -> Scope:
        if not self.repos:
            return scope
        heads = self.heads | {name: commits.head for name, commits in scope.commits.items()}
        return scope.but(repos=scope.repos | self.repos, libraries=Libraries(heads=heads))

    async def _add(self, name: str, consumer: Store, where: str) -> None:
        folder = (consumer.origin.working_tree or consumer.folder).with_name(name)
        if not (folder / ".git").exists():
            raise BadInput(f"there is no checkout of {name!r} at {folder}", where=where, fix="clone it there")
        store = self.stores[name] = await Store.open(self.home, await find_origin(str(folder), self.env))
        branch, commit = await store.fetch_base("HEAD", self.env)
        repo = await in_thread(self._repo, store, branch, commit)
        self.repos[name], self.heads[name] = repo.but(name=name), commit
        changes = await user_changes(store.origin, self.env)
        without = f", without its uncommitted work ({named(changes)})" if changes else ""
        self.notices.append(f"The Gates use {name} from {folder}, at its HEAD, {commit[:10]}{without}.")

    def _repo(self, store: Store, branch: str, commit: str) -> Repo:
        """Only its set-up is wanted, so a repo with no tests and no config will do."""
        try:
            return load_repo(store, branch, [commit], None, self.settings, self.env)
        except BadInput:
            if read_repo_file(store, commit, CONFIG_PATH):
                raise
            return repo_with(store, branch, RepoConfig(gates={"none": Gate(run="true")}), DETECTED)
