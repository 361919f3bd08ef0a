"""Works out what a run begins with: all that the original had, but for what the candidate changes."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bondsmith.base.errors import BadInput
from bondsmith.config.settings import Routing
from bondsmith.driver.plan import Plan, Replayed
from bondsmith.facts.scope import Repo
from bondsmith.features.context import Caller
from bondsmith.features.pin import pin_flow, with_inputs_of
from bondsmith.features.replay.options import Candidate
from bondsmith.features.replay.originals import CannotReplay, Original
from bondsmith.features.task_start import Lesson, TaskStart, lesson_in
from bondsmith.flow.actions import COMMIT_DOCUMENTS, INTEGRATE
from bondsmith.flow.resolved import Flow, FlowPhase
from bondsmith.flow.schema import Step
from bondsmith.gates.of_a_flow import refuse_borrowing, with_gates_of
from bondsmith.gates.repo_config import load_repo
from bondsmith.git.store import Store
from bondsmith.home.kept_files import keep
from bondsmith.home.paths import Home
from bondsmith.learning.knowledge import entries_in

_HARMLESS = (None, INTEGRATE, COMMIT_DOCUMENTS)  # actions that reach no further than the run's own store


def in_words(candidate: Candidate) -> list[str]:
    if candidate.title:
        return [candidate.title]
    routing = candidate.routing
    given = {
        "Flow": candidate.flow,
        "Launcher": routing.launcher,
        "model": routing.model,
        "Knowledge base": candidate.knowledge,
        "config": candidate.config,
    }
    for role, table in routing.roles.items():
        rungs = (":".join(filter(None, (each.launcher, each.model))) for each in table.ladder or (table,))
        given[f"role {role} on"] = ", then ".join(rungs)
    return [f"the {what} {value}" for what, value in given.items() if value]


class Setups:
    """Pins each run's start in `keep_in`. Its methods block."""

    def __init__(self, home: Home, caller: Caller, candidate: Candidate, keep_in: Path) -> None:
        self._home, self._caller, self._candidate, self._keep_in = home, caller, candidate, keep_in
        self._flows: dict[str, Flow] = {}
        if candidate.knowledge and not candidate.knowledge.is_dir():
            raise BadInput(
                "there is no such folder", where=candidate.knowledge, fix="name a folder of Markdown entries"
            )
        entries = entries_in(candidate.knowledge) if candidate.knowledge else []
        self._lessons = {each.id: lesson_in(keep_in, each.path) for each in entries}
        self._learned = {each.id for each in entries if each.fit.since}

    def plan(self, original: Original) -> Plan:
        original = replace(original, plan=self._candidate.amend(original)) if self._candidate.amend else original
        plan, task = original.plan, original.start.task
        flow = self._flow(original)
        phase = _for_replay(_phase_like(flow, original.phase)).but(name=original.phase)
        repos = plan.repos | {task.repo: self._repo(original, flow)}
        graph = tuple(plan.graphs.get(original.phase, {}).values())
        return Plan(
            flow=flow.but(phases=(phase,)),
            flow_source=self._candidate.flow or plan.flow_source,
            repos=repos,
            brief=plan.brief,
            issue=plan.issue,
            kind=plan.kind,
            routing=_over(self._candidate.routing, plan.routing),
            replay=Replayed(feature=original.feature, task=task.but(needs=()), graph=graph),
        )

    def pin(self, original: Original, plan: Plan) -> tuple[str, list[str]]:
        """Returns the digest of the run's `TaskStart`, and the ids of the lessons that are withheld from it."""
        lessons, withheld = self._lessons_for(original.start)
        pinned = keep(self._keep_in, plan.model_dump_json(exclude_defaults=True).encode())
        return keep(
            self._keep_in, original.start.but(plan=pinned, lessons=lessons).model_dump_json().encode()
        ), withheld

    def _lessons_for(self, start: TaskStart) -> tuple[dict[str, Lesson], list[str]]:
        """An entry that Bondsmith learned, and that the Task did not have like this, may be from its own reviews."""
        if not self._candidate.knowledge:
            return start.lessons, []
        had = {id: each.digest for id, each in start.lessons.items()}
        withheld = sorted(id for id in self._learned if had.get(id) != self._lessons[id].digest)
        lessons = {id: start.lessons.get(id) if id in withheld else each for id, each in self._lessons.items()}
        return {id: each for id, each in lessons.items() if each}, withheld

    def _flow(self, original: Original) -> Flow:
        plan = original.plan
        if not self._candidate.flow:
            return plan.flow
        if original.feature not in self._flows:
            commits = {
                Store.of(self._home, repo.origin): original.start.forks[name] for name, repo in plan.repos.items()
            }
            flow = pin_flow(self._home, self._candidate.flow, commits)
            self._flows[original.feature] = with_inputs_of(plan, flow, original.feature)
        return self._flows[original.feature]

    def _repo(self, original: Original, flow: Flow) -> Repo:
        repo, caller = original.plan.repos[original.start.task.repo], self._caller
        if not (self._candidate.config or self._candidate.flow):
            return repo
        store, fork = Store.of(self._home, repo.origin), original.start.forks[repo.name]
        if file := self._candidate.config:
            new = load_repo(
                store, repo.base_branch, [fork], file, caller.settings, caller.env, borrows=not flow.installs
            )
            repo = repo.but(config=new.config, config_source=new.config_source)
        elif own := original.plan.flow.gates:
            gates = {name: gate for name, gate in repo.config.gates.items() if name not in own}
            repo = repo.but(config=repo.config.but(gates=gates))
        refuse_borrowing(flow, repo)
        return with_gates_of(flow, repo, store, fork)


def _over(new: Routing, old: Routing) -> Routing:
    """A Launcher or a model for every role takes the place of the routes that the Feature had for single ones."""
    if new.launcher or new.model:
        return new.but(launcher=new.launcher or old.launcher)
    return old.but(roles=old.roles | new.roles)


def _phase_like(flow: Flow, name: str) -> FlowPhase:
    each = [phase for phase in flow.phases if phase.each]
    alike = [phase for phase in each if phase.name == name] or [phase for phase in each if not phase.repeat]
    if len(alike) != 1:
        raise CannotReplay(f"the Flow {flow.name!r} has no Phase {name!r} that runs for each Task")
    return alike[0]


def _for_replay(phase: FlowPhase) -> FlowPhase:
    """Leaves only a Task's own Steps, less those whose action pushes, files, comments or merges on a forge."""
    steps = tuple(step for step in phase.steps if step.action in _HARMLESS)
    if any(worker.interactive for step in steps for worker in step.prompted):
        raise CannotReplay("a Worker of it needs your terminal")
    if not any(step.edits for step in steps):
        raise CannotReplay(f"no Step of the Phase {phase.name!r} may change code")
    return phase.but(steps=steps, before=(), after=(), repeat=False)


def dropped(original: Original, plan: Plan, judged: Collection[str]) -> list[str]:
    """Lists the Postconditions, but for the `judged`, that a run's Flow asks for less often or under other guards."""
    before = _for_replay(original.plan.phase(original.phase)).steps
    lost = Counter(_asked(before)) - Counter(_asked(plan.flow.phases[0].steps))
    return list(dict.fromkeys(text for text, _ in lost if text not in judged))


def _asked(steps: Sequence[Step]) -> Iterator[tuple[str, object]]:
    for step in steps:
        for group in step.post:
            yield from ((text, (frozenset((*step.when, *group.when)), step.unless)) for text in group.post)
