"""Proves again what a proof says, from the commits in the user's clones and nothing else."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from bondsmith.base.errors import BadInput, Exit, nearest
from bondsmith.base.event_loop import in_thread
from bondsmith.base.text import named
from bondsmith.check.check import checkout_at, exit_code_of
from bondsmith.check.judge import Judge, Watcher, open_judge
from bondsmith.config.access import Access
from bondsmith.config.repo import ANY_JUNIT, RepoConfig
from bondsmith.config.settings import Settings
from bondsmith.facts.scope import Commits, Libraries, Repo, Scope
from bondsmith.facts.uses import reached
from bondsmith.flow.proof_conditions import GATE_POOL
from bondsmith.gates.repo_config import load_repo, repo_with
from bondsmith.gates.used import neighbours_of
from bondsmith.git.origin import how_to_complete, user_changes
from bondsmith.git.store import Store
from bondsmith.home.paths import Home
from bondsmith.proof.file import Signer
from bondsmith.proof.statement import Predicate, ProvenStep, holds, unchecked
from bondsmith.runners.registry import is_runner, runners
from bondsmith.verbs.conditions import parse
from bondsmith.verbs.outcome import Outcome, outcome_of_tasks, without_verdicts
from bondsmith.verbs.verdict import Verdict


@dataclass(frozen=True)
class Verified:
    steps: tuple[tuple[str, tuple[Verdict, ...]], ...]  # each place, with its new verdicts
    notices: tuple[str, ...]
    absent: tuple[str, ...] = ()  # the repos of which no clone was given
    holds_as_recorded: bool = True
    is_whole: bool = True  # all that can be judged again was, and the rest is the word of a signer
    heads: tuple[str, ...] = ()  # the proven commits

    @classmethod
    def as_recorded(cls, proof: Predicate) -> "Verified | None":
        """Returns the recorded verdicts of a proof that does not itself claim to hold, and None for one that does."""
        held = [(step.place, step.conditions) for step in proof.steps if not all(v.holds for v in step.conditions)]
        notice = "The proof itself says that the work is held or unfinished, so nothing was run."
        return cls(tuple(held), (notice, *proof.gaps), holds_as_recorded=False) if not holds(proof) else None

    @property
    def verdicts(self) -> tuple[Verdict, ...]:
        return tuple(verdict for _, verdicts in self.steps for verdict in verdicts)

    @property
    def exit_code(self) -> Exit:
        if not self.holds_as_recorded:
            return Exit.HELD
        return exit_code_of(self.verdicts) or (Exit.PASSED if self.is_whole else Exit.INTERRUPTED)

    @property
    def outcome(self) -> Outcome:
        tasks = groupby(self.steps, key=lambda step: step[0].rpartition("/")[0])
        outcome = outcome_of_tasks(([each for _, own in steps for each in own] for _, steps in tasks), self.heads)
        if outcome["result"] == "passed":
            if not self.holds_as_recorded:
                outcome = without_verdicts("held", "the proof itself says that it does not hold")
            elif not self.is_whole:
                why = f"no clone of {named(self.absent)} was given" if self.absent else "its signer is not trusted"
                outcome = without_verdicts("could_not_check", why)
            elif not self.verdicts:
                outcome = without_verdicts("passed", "the signature is good, and there is nothing to run again")
        outcome["title"] = {"passed": "Verified", "held": "Not verified"}.get(outcome["result"], outcome["title"])
        return outcome


@dataclass(frozen=True)
class Verifier:
    home: Home
    settings: Settings
    env: Mapping[str, str]
    proof: Predicate
    signer: Signer
    revisions: Sequence[str] = ()  # what the user asks about, in place of HEAD

    async def verify(self, clones: Sequence[Path], watcher: Watcher) -> Verified:
        """Judges the proof again, in stores of its own, so that no result that the home has kept can answer."""
        if recorded := Verified.as_recorded(self.proof):
            return recorded
        self.home.make_private()
        with tempfile.TemporaryDirectory(prefix=".verify-", dir=self.home.path, ignore_cleanup_errors=True) as scratch:
            stores = await self._stores(Home(Path(scratch)), clones)
            notices = [notice for name, store in stores.items() for notice in await self._check_commands(name, store)]
            if others := await self._other_commits(stores):
                how = "give in place of your --commit" if self.revisions else "add"
                return Verified(others, (f"Nothing was run. To verify the proven commit, {how}: {self._options()}",))
            async with open_judge(self.home, self.settings, stores, self.env, watcher) as judge:
                steps = [(step.place, await self._repeat(step, stores, judge)) for step in self.proof.steps]
                steps += [(name, await self._subject(name, stores, judge)) for name in stores]
        judged = tuple((place, verdicts) for place, verdicts in steps if verdicts)
        absent = tuple(sorted(self.proof.repos.keys() - stores))
        is_whole = not absent and bool(judged or self.signer.name)
        if not (is_whole or absent):
            notices.append(f"Nothing in it can be run again, and its signer is not trusted: {self._how_to_trust()}")
        heads = tuple(repo.head for repo in self.proof.repos.values())
        return Verified(judged, (*notices, *self._left_out(stores)), absent, is_whole=is_whole, heads=heads)

    async def _other_commits(self, stores: Mapping[str, Store]) -> tuple[tuple[str, tuple[Verdict, ...]], ...]:
        """Returns a failed Verdict for each repo in which the user asks about a commit that is not the proven one."""
        asked = {name: await self._resolved(store) for name, store in stores.items()}
        unknown = [each for each in self.revisions if not any(each in found for found in asked.values())]
        if unknown and stores.keys() == self.proof.repos.keys():  # or it may be in a clone that was not given
            fix = f"name the proven commit: {self._options()}"
            raise BadInput(f"there is no branch, tag or commit {unknown[0]!r}", where="--commit", fix=fix)
        proven, failed = {repo.head for repo in self.proof.repos.values()}, []
        for name, store in stores.items():
            repo = self.proof.repos[name]
            others = {revision: commit for revision, commit in asked[name].items() if commit not in proven}
            if not others and repo.head not in asked[name].values():
                here = await store.fetch("HEAD", self.env)
                # A clone that is still on the base has only fetched the change, and has nothing that lacks a proof.
                on_base = await in_thread(store.has, repo.base) and await store.is_ancestor(here, repo.base)
                others = {} if here == repo.head or on_base else {"HEAD": here}
            if others:
                failed.append((name, tuple([await _not_proven(store, repo.head, *each) for each in others.items()])))
        return tuple(failed)

    async def _resolved(self, store: Store) -> dict[str, str]:
        found = {}
        for revision in filter(None, self.revisions):
            with suppress(BadInput):
                found[revision] = await store.fetch(revision, self.env)
        return found

    def _options(self) -> str:
        return " ".join(f"--commit {repo.head[:12]}" for repo in self.proof.repos.values())

    def _how_to_fetch(self) -> str:
        if (feature := self.proof.feature) in self.home.feature_names():
            return f"fetch its branch: `bondsmith status {feature}` prints the command"
        return "fetch its branch"

    def _how_to_trust(self) -> str:
        return f"if you trust the signer, pass --allowed-signers a file with this line: NAME {self.signer.key}"

    def _left_out(self, stores: Mapping[str, Store]) -> Iterator[str]:
        verdicts = [each for step in self.proof.steps for each in step.conditions]
        if not any(map(_is_repeatable, verdicts)):
            yield "The proof has no Postcondition about Gates, so only its signature and commits were checked."
        yield from unchecked(self.proof)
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
                fix = self._how_to_fetch()
                raise BadInput(f"lacks the commit that the proof is about ({wanted})", where=clone, fix=fix)
            # Forks have each other's commits. The clone of a repo's own name then counts, or else the first.
            stores |= {name: store for name in names if name not in stores or name == store.origin.name}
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
        elif changes := await user_changes(store.origin, self.env):
            notices.append(f"The proof is about commits, and not what is uncommitted in {name}: {named(changes)}.")
        if self.signer.name:
            return notices
        own = await self._own_configs(store, repo.base, here) if await in_thread(store.has, repo.base) else []
        if foreign := [command for config in configs for command in foreign_commands(config, own)]:
            what = f"nothing was run: its signer is not trusted, and the repo's own config lacks {named(foreign)}"
            raise BadInput(what, where="the proof", fix=self._how_to_trust())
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
        commits = {name: each for name, each in step.commits.items() if self._has_all_for(name, stores)}
        if not (conditions and commits):
            return ()
        for name, each in commits.items():
            if unrelated := await self._unrelated(stores[name], self.proof.repos[name].head, each):
                return (unrelated,)
            for commit in filter(None, {each.fork, each.start, each.frozen}):
                await stores[name].complete(commit, self.env)
        libraries = _among(step.libraries, stores)
        for name, commit in _commits_of(libraries):
            if unrelated := await self._unrelated_library(name, stores[name], commit):
                return (unrelated,)
        repos = {name: self._repo(name, stores[name], step.configs.get(name)) for name in (*commits, *libraries.heads)}
        scope = Scope(feature=self.proof.feature, repos=repos, commits=commits, kind=step.kind, allowed=step.allowed)
        scope = scope.but(
            merges_base=step.merges_base, kind_from_diff=step.kind_from_diff, decisions=self.proof.decisions
        )
        scope = scope.but(
            libraries=libraries, allowed_in_feature=tuple(word for each in self.proof.steps for word in each.allowed)
        )
        return tuple(await judge.conditions(conditions, scope))

    def _has_all_for(self, name: str, stores: Mapping[str, Store]) -> bool:
        """Whether there is a clone of a repo and of each that it uses, which would else be the published copy."""
        repos = self.proof.repos
        used = reached(name, lambda each: (*repos[each].config.uses, *repos[each].depends))
        runs = (run for step in self.proof.steps for each in step.conditions for run in each.runs if run.repo == name)
        return stores.keys() >= {name, *used, *(each for run in runs for each in run.used)}

    async def _unrelated_library(self, name: str, store: Store, commit: str) -> Verdict | None:
        return await self._unrelated(
            store, self.proof.repos[name].head, Commits(base=commit, head=commit, start=commit)
        )

    async def _unrelated(self, store: Store, subject: str, commits: Commits) -> Verdict | None:
        """Returns a failed Verdict if a Step's commits did not lead to the subject, of which it then proves nothing."""
        for commit in dict.fromkeys([commits.head, commits.base, *commits.records.values()]):
            if not await self._fetched(store, commit):
                fetch = await how_to_complete(store.origin, self.env)
                fix = f"fetch its history with `{fetch}`" if fetch else "fetch the whole branch"
                raise BadInput(f"lacks the commit {commit[:10]} of the proof", where=store.origin.location, fix=fix)
        if await store.is_ancestor(commits.head, subject):
            return None
        required = f"{commits.head[:10]} in the history of {subject[:10]}"
        return Verdict(condition="sha_is_ancestor", holds=False, required=required, found="it is not")

    async def _subject(self, name: str, stores: Mapping[str, Store], judge: Judge) -> tuple[Verdict, ...]:
        """Runs the gate pool on a branch that has moved past every Step of its proof, or whose libraries have."""
        repo, proven = self.proof.repos[name], {each: self.proof.repos[each] for each in stores}
        if not self._has_all_for(name, stores):
            return ()
        scope = Scope.of_change(self._repo(name, stores[name], None), repo.base, repo.head)
        if len(proven) > 1:
            heads, bases = ({key: getattr(each, end) for key, each in proven.items()} for end in ("head", "base"))
            libraries = Libraries(heads=heads, before={name: bases}, forks=bases)
            scope = scope.but(
                repos={each: self._repo(each, stores[each], None) for each in stores}, libraries=libraries
            )
        used = {each.name: each.commit for each in await in_thread(neighbours_of(scope, stores, name).libraries)}
        judged = [step for step in self.proof.steps if name in step.commits and step.commits[name].head == repo.head]
        if any(proven[each].head != proven[each].base for each in used):
            if any(_passes_with(step, used) for step in judged):
                return ()
        elif judged or repo.head == repo.base:
            return ()
        allowed = tuple(word for step in self.proof.steps for word in step.allowed)
        return tuple(await judge.conditions([GATE_POOL], scope.but(allowed=allowed)))

    def _repo(self, name: str, store: Store, earlier: RepoConfig | None) -> Repo:
        """Only a trusted signer's config may widen the sandbox."""
        proven = self.proof.repos[name]
        config = earlier or proven.config
        config = config if self.signer.name else config.but(access=Access())
        return repo_with(store, proven.base_branch, config, proven.config_source).but(name=name, depends=proven.depends)


def _among(libraries: Libraries, stores: Mapping[str, Store]) -> Libraries:
    """Leaves out the repos of which there is no clone."""

    def kept(commits: Mapping[str, str]) -> dict[str, str]:
        return {name: commit for name, commit in commits.items() if name in stores and name in libraries.heads}

    before = {consumer: kept(commits) for consumer, commits in libraries.before.items()}
    return libraries.but(heads=kept(libraries.heads), before=before, forks=kept(libraries.forks))


def _commits_of(libraries: Libraries) -> list[tuple[str, str]]:
    tables = (libraries.heads, libraries.forks, *libraries.before.values())
    return list(dict.fromkeys(pair for each in tables for pair in each.items()))


def _passes_with(step: ProvenStep, used: Mapping[str, str]) -> bool:
    """Whether a Step has the whole gate pool run with these commits. A Task's baseline may have had earlier ones."""
    is_baseline = step.libraries.may_adapt and all(each.head == each.base for each in step.commits.values())
    has_pool = any(each.condition == GATE_POOL for each in step.conditions)
    return has_pool and not is_baseline and used.items() <= step.libraries.heads.items()


async def _not_proven(store: Store, proven: str, revision: str, commit: str) -> Verdict:
    how = "has moved past it" if await store.is_ancestor(proven, commit) else "is another commit"
    required = f"{proven[:10]}, which the proof is about"
    found = f"{revision} {how}: {commit[:10]}"
    verdict = Verdict(condition="proven_commit", holds=False, required=required, found=found)
    return verdict.because("other", f"the proof is about {proven[:10]}, and {found}")


def _is_repeatable(verdict: Verdict) -> bool:
    return parse(verdict.condition).verb.repeatable


def _check_runners(config: RepoConfig) -> None:
    for runner in (config.tests_of(gate).runner or ANY_JUNIT for gate in config.gates):
        if not is_runner(runner):
            raise BadInput(f"there is no runner {runner!r}", where="the proof", fix=nearest(runner, runners()))


def foreign_commands(config: RepoConfig, own: Iterable[RepoConfig]) -> list[str]:
    known = {command for each in own for command in _commands(each)}
    return [command for command in _commands(config) if command not in known]


def _commands(config: RepoConfig) -> Iterator[str]:
    """Describes all that a config runs or reads: commands with their variables and folder, canaries and copies."""
    for name, gate in config.gates.items():
        variables = _assignments(gate.env)
        folder = "" if gate.cwd == "." else f" in {gate.cwd!r}"
        yield from (f"{variables}{command!r}{folder}" for command in (gate.before, gate.run, gate.after) if command)
        if canary := config.tests_of(name).canary:
            yield f"the canary {canary.text!r} in {canary.file or 'a test file'}"
    if config.setup.run or config.setup.env:  # the build of an extension gets the variables too
        yield f"the set-up {_assignments(config.setup.env)}{config.setup.run or ''!r}"
    yield from (f"a copy of {path!r}" for path in config.setup.copied)


def _assignments(env: Mapping[str, str]) -> str:
    return "".join(f"{key}={value!r} " for key, value in sorted(env.items()))
