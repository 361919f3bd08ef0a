"""Proves again what a proof says, from the commits in the user's clones and nothing else."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bondsmith.base.errors import BadInput, nearest
from bondsmith.base.event_loop import in_thread
from bondsmith.base.text import named
from bondsmith.check.check import checkout_at
from bondsmith.check.judge import Judge, Watcher, open_judge
from bondsmith.config.repo import ANY_JUNIT, RepoConfig
from bondsmith.config.settings import Settings
from bondsmith.facts.scope import Commits, Repo, Scope
from bondsmith.gates.repo_config import load_repo, repo_with
from bondsmith.git.store import Store
from bondsmith.home.paths import Home
from bondsmith.proof.file import Signer
from bondsmith.proof.statement import Predicate, ProvenStep
from bondsmith.runners.registry import runners
from bondsmith.verbs.conditions import parse
from bondsmith.verbs.verdict import Verdict

_HOW_TO_FETCH = "fetch its branch; for a Feature of yours, `bondsmith status NAME` prints the command"


@dataclass(frozen=True)
class Verified:
    steps: tuple[tuple[str, tuple[Verdict, ...]], ...]  # each place, with its new verdicts
    notices: tuple[str, ...]
    absent: tuple[str, ...] = ()  # the repos of which no clone was given

    @classmethod
    def as_recorded(cls, proof: Predicate) -> "Verified":
        """Returns the recorded verdicts of a proof that does not itself claim to hold."""
        held = [(step.place, step.conditions) for step in proof.steps if not all(v.holds for v in step.conditions)]
        return cls(tuple(held), ("The proof itself says that the work is held or unfinished, so nothing was run.",))

    @property
    def verdicts(self) -> tuple[Verdict, ...]:
        return tuple(verdict for _, verdicts in self.steps for verdict in verdicts)


@dataclass(frozen=True)
class Verifier:
    home: Home
    settings: Settings
    env: Mapping[str, str]
    proof: Predicate
    signer: Signer

    async def verify(self, clones: Sequence[Path], watcher: Watcher) -> Verified:
        """Judges the proof again, in stores of its own, so that no result that the home has kept can answer."""
        self.home.path.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".verify-", dir=self.home.path, ignore_cleanup_errors=True) as scratch:
            stores = await self._stores(Home(Path(scratch)), clones)
            notices = [notice for name, store in stores.items() for notice in await self._check_commands(name, store)]
            async with open_judge(self.home, self.settings, stores, self.env, watcher) as judge:
                steps = [(step.place, await self._repeat(step, stores, judge)) for step in self.proof.steps]
                steps += [(name, await self._subject(name, stores, judge)) for name in stores]
        judged = tuple((place, verdicts) for place, verdicts in steps if verdicts)
        return Verified(judged, (*notices, *self._left_out(stores)), tuple(sorted(self.proof.repos.keys() - stores)))

    def _left_out(self, stores: Mapping[str, Store]) -> Iterator[str]:
        verdicts = [each for step in self.proof.steps for each in step.conditions]
        if not any(map(_is_repeatable, verdicts)):
            yield "The proof has no Postcondition about Gates, so only its signature and commits were checked."
        if absent := [name for name in self.proof.repos if name not in stores]:
            yield f"Not run again: {named(absent)}. Name a clone of each with --repo."
        if unrepeated := [parse(each.condition).verb.name for each in verdicts if not _is_repeatable(each)]:
            yield f"Taken on the signer's word: {named(unrepeated)}."

    async def _stores(self, scratch: Home, clones: Sequence[Path]) -> dict[str, Store]:
        """Opens a store for each repo of the proof. A repo is known by its commits, whatever its clone is called."""
        stores: dict[str, Store] = {}
        for clone in clones:
            store = await Store.open(scratch, await checkout_at(clone, self.env))
            heads = {name: repo.head for name, repo in self.proof.repos.items()}
            if not (names := [name for name, head in heads.items() if await self._fetched(store, head)]):
                wanted = named(f"{head[:10]} of {name}" for name, head in heads.items())
                raise BadInput(f"lacks the commit that the proof is about ({wanted})", where=clone, fix=_HOW_TO_FETCH)
            stores |= dict.fromkeys(names, store)
        return stores

    async def _fetched(self, store: Store, commit: str) -> bool:
        try:
            return await store.fetch(commit, self.env) == commit
        except BadInput:
            return False

    async def _check_commands(self, name: str, store: Store) -> list[str]:
        """Raises if an untrusted signer's proof has commands that the repo lacks. Returns notices for the user."""
        repo = self.proof.repos[name]
        configs = [repo.config, *(step.configs[name] for step in self.proof.steps if name in step.configs)]
        for config in configs:
            _check_runners(config)
        here = await store.fetch("HEAD", self.env)
        notices = []
        if here != repo.head:
            notices.append(f"The proof is about {repo.head[:10]} of {name}, and your HEAD is {here[:10]}.")
        if self.signer.name:
            return notices
        own = await self._own_configs(store, repo.base, here) if await in_thread(store.has, repo.base) else []
        if foreign := [command for config in configs for command in foreign_commands(config, own)]:
            what = f"nothing was run: its signer is not trusted, and the repo's own config lacks {named(foreign)}"
            fix = f"if you trust the signer, pass --allowed-signers a file with this line: NAME {self.signer.key}"
            raise BadInput(what, where="the proof", fix=fix)
        if repo.config not in own:
            notices.append("The proof's Gates or test paths are not quite the repo's own.")
        return notices

    async def _own_configs(self, store: Store, base: str, head: str) -> list[RepoConfig]:
        """Returns the configs of the clone's HEAD, and of the proof's base only if that is in its history."""
        found = []
        for commit in dict.fromkeys([head, base] if await store.is_ancestor(base, head) else [head]):
            with suppress(BadInput):
                found.append(await in_thread(load_repo, store, "HEAD", [commit, head], None, self.settings, self.env))
        return [repo.config for repo in found]

    async def _repeat(self, step: ProvenStep, stores: Mapping[str, Store], judge: Judge) -> tuple[Verdict, ...]:
        conditions = [verdict.condition for verdict in step.conditions if _is_repeatable(verdict)]
        commits = {name: each for name, each in step.commits.items() if name in stores}
        if not (conditions and commits):
            return ()
        for name, each in commits.items():
            if unrelated := await self._unrelated(stores[name], self.proof.repos[name].head, each):
                return (unrelated,)
        repos = {name: self._repo(name, stores[name], step.configs.get(name)) for name in commits}
        scope = Scope(feature=self.proof.feature, repos=repos, commits=commits, kind=step.kind, allowed=step.allowed)
        return tuple(await judge.conditions(conditions, scope))

    async def _unrelated(self, store: Store, subject: str, commits: Commits) -> Verdict | None:
        """Returns a failed Verdict if a Step's commits did not lead to the subject, of which it then proves nothing."""
        for commit in dict.fromkeys([commits.head, commits.base, *commits.records.values()]):
            if not await self._fetched(store, commit):
                fix = "fetch the whole branch; in a shallow clone, run `git fetch --unshallow`"
                raise BadInput(f"lacks the commit {commit[:10]} of the proof", where=store.origin.location, fix=fix)
        if await store.is_ancestor(commits.head, subject):
            return None
        required = f"{commits.head[:10]} in the history of {subject[:10]}"
        return Verdict(condition="sha_is_ancestor", holds=False, required=required, found="it is not")

    async def _subject(self, name: str, stores: Mapping[str, Store], judge: Judge) -> tuple[Verdict, ...]:
        """Runs the gate pool on a branch that has moved past every Step of its proof."""
        repo = self.proof.repos[name]
        judged = {step.commits[name].head for step in self.proof.steps if name in step.commits}
        if repo.head in (*judged, repo.base):
            return ()
        allowed = tuple(word for step in self.proof.steps for word in step.allowed)
        scope = Scope.of_change(self._repo(name, stores[name], None), repo.base, repo.head).but(allowed=allowed)
        return tuple(await judge.conditions(["gate_pool_pass"], scope))

    def _repo(self, name: str, store: Store, earlier: RepoConfig | None) -> Repo:
        proven = self.proof.repos[name]
        return repo_with(store, proven.base_branch, earlier or proven.config, proven.config_source).but(name=name)


def _is_repeatable(verdict: Verdict) -> bool:
    return parse(verdict.condition).verb.repeatable


def _check_runners(config: RepoConfig) -> None:
    for runner in (config.tests_of(gate).runner or ANY_JUNIT for gate in config.gates):
        if runner not in runners():
            raise BadInput(f"there is no runner {runner!r}", where="the proof", fix=nearest(runner, runners()))


def foreign_commands(config: RepoConfig, own: Iterable[RepoConfig]) -> list[str]:
    known = {command for each in own for command in _commands(each)}
    return [command for command in _commands(config) if command not in known]


def _commands(config: RepoConfig) -> Iterator[str]:
    """Describes all that a config runs or reads: commands with their variables and folder, canaries and copies."""
    for name, gate in config.gates.items():
        variables = "".join(f"{key}={value!r} " for key, value in sorted(gate.env.items()))
        folder = "" if gate.cwd == "." else f" in {gate.cwd!r}"
        yield from (f"{variables}{command!r}{folder}" for command in (gate.before, gate.run, gate.after) if command)
        if canary := config.tests_of(name).canary:
            yield f"the canary {canary.text!r} in {canary.file or 'a test file'}"
    if config.setup.run:
        yield f"the set-up {config.setup.run!r}"
    yield from (f"a copy of {path!r}" for path in config.setup.copied)
