"""A repo whose Gates are asked for in this process, on real hosts."""

import os
from contextlib import asynccontextmanager
from dataclasses import replace

import anyio

from bondsmith.config.repo import RepoConfig
from bondsmith.config.settings import Settings
from bondsmith.gates.service import GateService
from bondsmith.gates.setup import Command, GateCaller
from bondsmith.gates.spec import gate_spec
from bondsmith.git.store import Store
from bondsmith.home.paths import Home
from bondsmith.hosts.pool import HostPool
from bondsmith.runners.selection import Selection
from tests.support.repos import git, make_repo


class Shop:
    """`tally` is a file outside everything, to which Gates append to show that they ran.

    With `tally=False` they cannot, and so a result can serve a later command. Else all requests are one command.
    """

    def __init__(self, folder, files=None, name="shop"):
        self.folder, self.home = folder, Home(folder / "the home")
        self.repo, self.tally = make_repo(folder / name, files or {"a.txt": "one\n"}), folder / "tally"
        self.env = {**os.environ, "TALLY": str(self.tally)}
        self.waits, self.command = [], Command()

    @asynccontextmanager
    async def open(self, tally=True, in_features=True, **settings):
        self.tally.touch()
        access = settings.get("access", {})
        access = {**access, "write": [*([str(self.tally)] if tally else []), *map(str, access.get("write", ()))]}
        self.settings = Settings.model_validate({**settings, "access": access})
        async with HostPool(self.home, in_features=in_features) as self.pool:
            self.pool.configure(self.settings)
            self.service = GateService(self.home, self.pool)
            self.store = await Store.open(self.home, str(self.repo))
            await self.fetch()
            yield self

    async def fetch(self):
        self.head = await self.store.fetch(git(self.repo, "rev-parse", "HEAD"), self.env)
        return self.head

    async def tree(self, files):
        """HEAD with these files, while the user's checkout stays as it is."""
        return await self.store.compose(self.head, {name: text and text.encode() for name, text in files.items()})

    def caller(self, gate="true", setup=None, feature="f", **changes):
        gates = {"test": {"run": gate} if isinstance(gate, str) else gate}
        config = RepoConfig.model_validate({"gates": gates, "setup": setup or {}})
        caller = GateCaller(self.store, config, self.settings, self.env, self.waits.append, "", feature, base=self.head)
        return replace(caller, **{"command": self.command, **changes})

    async def ask(self, gate, tree=None, repeat=0, **options):
        caller = self.caller(gate, **options)
        spec = await gate_spec(caller, "test", tree or self.head, Selection(), repeat, self.pool)
        return await self.service.run(spec, caller)

    async def is_reused(self, gate, **options):
        """Whether a later command gets a stored result."""
        return (await self.ask(gate, command=Command(), **options))[1]

    async def set_up(self, clone, slot=None, **options):
        clones = [(self.caller(**options), clone.path, self.head)]
        return (await self.service.set_up_clones(clones, self.env, slot))[0]

    async def run(self, gate, files=None, **options):
        return (await self.ask(gate, await self.tree(files or {}), **options))[0]

    async def says(self, gate, files=None, **options):
        result = await self.run(gate, files, **options)
        assert (result.ending, result.exit_code) == ("exited", 0), result.tail
        return result.tail.strip()

    def tallied(self):
        return self.tally.read_text().split() if self.tally.exists() else []


async def together(*calls):
    results = [None] * len(calls)

    async def one(index):
        results[index] = await calls[index]

    async with anyio.create_task_group() as group:
        for index in range(len(calls)):
            group.start_soon(one, index)
    return results
