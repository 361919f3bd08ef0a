"""Acts on what is out of date or unproven, before any more work is built on it.

A Step whose inputs have changed is judged again out of turn, on the commits that it was about, and no Worker runs
unless it then fails. The lane whose place it takes is kept, and goes on afterwards. Commits that owe a proof get a Step
of their own in the same way. What concerns the whole Feature waits until no Task is in the middle of a Step.
"""

from bondsmith.base.names import BRANCH_PHASE
from bondsmith.driver import basis, consumers, coverage, lanes
from bondsmith.driver.basis import Outdated
from bondsmith.driver.coverage import Owed
from bondsmith.driver.effects import Changes
from bondsmith.driver.messages import Resume
from bondsmith.driver.state import Attempt, Basis, Lane, OutOfTurn, Stage, State
from bondsmith.facts.scope import Commits
from bondsmith.flow.actions import ACTIONS
from bondsmith.flow.schema import Group, Step

_GRAPH = "the Task graph, which has changed"


def due(state: State) -> Outdated | None:
    """Returns the first thing of the Feature's own that is out of date, and that can be seen to now."""
    return next((each for each in basis.outdated(state) if each.basis or _may_reopen(state, each.phase)), None)


def _may_reopen(state: State, phase: str) -> bool:
    """Whether a Phase could be opened again. The Tasks or commits of another, or a round of one, are finished first."""
    own = state.lanes.get("")
    if own and own.heads != state.heads:
        return False
    if phase == state.phase or not state.phase:
        return True
    return not state.plan.phase(state.phase).repeat and not any(state.lanes)


def comes_first(state: State, lane: Lane) -> str:
    """Names what a lane has to wait for before its next Step, if anything."""
    if lane.upstream and not lane.out_of_turn and (library := consumers.library_being_synced(state, lane)):
        return f"the merge of the base branch of {library}"
    if lane.upstream or (lane.out_of_turn and not lane.task):
        return ""
    if any(each.upstream for each in state.lanes.values()):
        return "the merge of the base branch"
    own = state.lanes.get("")
    if own and own.out_of_turn:
        return f"{own.phase}/{state.step_of(own).name}, which is out of date"
    if state.graph_token or state.halt:
        return _GRAPH
    found = due(state) if lane.task else None
    if found and found.basis:
        return f"{found.basis.key}, which is out of date"
    return _GRAPH if found else ""


def before_work(changes: Changes, lane: Lane) -> bool:
    """Puts something else ahead of the lane's Step, if something is due. Returns whether it did."""
    state = changes.state
    if lane.out_of_turn:
        return lane.phase == BRANCH_PHASE and not lane.attempt.about and _prove_anew(changes, lane)
    if first := comes_first(state, lane):
        changes.rest(lane, "waiting", "earlier_step", first)
        return True
    if found := next(basis.outdated(state, lane), None) if lane.task else due(state):
        _see_to(changes, found, lane)
        return True
    action = state.step_of(lane).action
    pushes_now = action and ACTIONS[action].pushes and lane.stage is Stage.WORK
    if pushes_now and (owed := next(coverage.owed(state, lane), None)):
        _prove(changes, owed, lane)
        return True
    return False


def between_steps(changes: Changes, found: Outdated) -> bool:
    """Sees to a verdict or graph of the Feature's own, once no lane runs. Returns whether it did."""
    if changes.state.status == "running" or changes.state.draining:
        return False
    _see_to(changes, found, changes.state.lanes.get(""))
    return True


def before_end(changes: Changes) -> bool:
    """Proves what the branch owes, at the end of the Feature or with no Phase open. Returns whether it owed anything.

    With no Phase open, another environment changes nothing, and commits may still be half of what the Flow will prove.
    """
    state = changes.state
    for owed in coverage.owed(state):
        if state.phase or not (owed.only_environment or (owed.new_commits and state.next_phase)):
            _prove(changes, owed, None)
            return True
    return False


def before_close(changes: Changes) -> bool:
    """Has a consumer judged with its libraries as the Phase leaves them. Returns whether any had yet to be."""
    if owed := next((each for each in coverage.owed(changes.state) if each.for_libraries), None):
        _prove(changes, owed, None)
    return bool(owed)


def _see_to(changes: Changes, found: Outdated, lane: Lane | None) -> None:
    if found.basis and found.basis.of_tasks:
        _judge_for_tasks(changes, found.basis, found.reason, lane)
        return
    if found.basis:
        _judge_again(changes, found.basis.but(outdated=found.reason), lane)
        return
    if lane and lane.status == "running":
        changes.put(lane.but(status="waiting", cause="earlier_step", reason=_GRAPH))
    changes.read_graph(found.phase)


def _judge_again(changes: Changes, stale: Basis, lane: Lane | None) -> None:
    if lane and lane.task:
        lane = lane.but(passed=lane.passed | {stale.step: stale})
    else:
        changes.update(passed=changes.state.passed | {stale.key: stale})
    again = _out_of_turn(changes, lane, stale.phase, OutOfTurn(last=stale.step, reason=stale.outdated))
    again = again.but(part=stale.part)
    again = again.but(index=lanes.index_of(changes.state.steps_of(again), stale.step, 0), stage=Stage.GROUPS)
    again = again.numbered(stale.step).with_attempt(about=stale.commits, kept=stale.kept)
    name = f"{again.task or stale.phase}/{stale.step}"
    changes.outdated(stale.phase, name, f"{stale.outdated}, so it is judged again")
    changes.emit({"type": "step_started", **changes.state.place_of(again)})
    changes.put(again)


def _judge_for_tasks(changes: Changes, stale: Basis, reason: str, lane: Lane | None) -> None:
    """Judges once, in a Step of its own, what a Step said of the Feature's documents in each of its Tasks."""
    step = Step(name=f"prove.{changes.state.proofs + 1}", post=(Group(post=stale.of_tasks),))
    changes.outdated(stale.phase, stale.key, f"{reason}, so {step.name} judges it again")
    turn = OutOfTurn(last=step.name, reason=reason, step=step, judges=stale.key)
    judging = _out_of_turn(changes, lane, BRANCH_PHASE, turn).but(part="steps", index=0)
    changes.put(judging.with_attempt(about=stale.commits))


def _prove(changes: Changes, owed: Owed, lane: Lane | None) -> None:
    turn = _proof_step(changes, owed)
    proving = _out_of_turn(changes, lane, BRANCH_PHASE, turn).but(part="steps", index=0)
    changes.put(proving.with_attempt(about=_change(owed), skip_work=True))


def _prove_anew(changes: Changes, lane: Lane) -> bool:
    """Works out again what a proof that was held is about, now that the user has added commits to it."""
    if owed := next(coverage.owed(changes.state, lane), None):
        changes.put(lane.but(out_of_turn=_proof_step(changes, owed)).with_attempt(about=_change(owed), skip_work=True))
    else:
        give_way(changes, lane)
    return True


def _proof_step(changes: Changes, owed: Owed) -> OutOfTurn:
    state = changes.state
    number = state.proofs + 1
    conditions = (*(["sha_is_ancestor: base,HEAD"] if owed.new_commits else []), *owed.conditions)
    step = Step(name=f"prove.{number}", post=(Group(post=conditions),))
    changes.outdated(BRANCH_PHASE, "The branch", f"{owed.reason}, so {step.name} judges it")
    return OutOfTurn(last=step.name, reason=owed.reason, step=step, consumer=owed.repo if owed.for_libraries else "")


def _change(owed: Owed) -> dict[str, Commits]:
    return {owed.repo: Commits(base=owed.base, head=owed.head, start=owed.base)}


def _out_of_turn(changes: Changes, lane: Lane | None, phase: str, turn: OutOfTurn) -> Lane:
    """Returns a lane that takes the place, the commits and the clone of another, or else stands at the branch."""
    state = changes.state
    if lane and lane.status == "running" and lane.stage is not Stage.WHEN:  # its attempt has begun
        changes.rest(lane, "waiting", "earlier_step", f"{lane.task or phase}/{turn.last}, which comes first")
        lane = changes.state.lanes[lane.task]
    turn = turn.but(back_to=lane)
    numbers = lane.attempt_numbers if lane and lane.phase == phase else state.rounds.get(phase, {})
    if not lane:
        blank = Lane(phase=phase, part="steps", commits={})
        lane = lanes.opened(changes, blank, state.heads, state.phase_base if state.phase else state.heads)
    elif lane.phase == phase:
        lane = lane.spending_on(turn.last, after=state.step_of(lane).name)
    else:
        lane = lane.with_budgets_renewed()
    starts = lane.starts if lane.task else {turn.last: lane.heads}
    fresh = lane.but(phase=phase, out_of_turn=turn, attempt_numbers=numbers, starts=starts, attempt=Attempt())
    return fresh.but(failures={}, failed_early={}, failed_attempt="", waits_for="").running(Stage.WHEN)


def give_way(changes: Changes, lane: Lane) -> None:
    """Ends a Step that was out of turn without a verdict. If it is still due, it is begun afresh."""
    if lane.phase == BRANCH_PHASE:
        changes.emit({"type": "step_skipped", **changes.state.place_of(lane), "reason": "it was set aside"})
    lanes.end_out_of_turn(changes, lane)


def clear_the_way(changes: Changes, resume: Resume | None = None, only: str | None = None) -> None:
    """Ends the resting Steps that the Driver put ahead by itself, and that have no work of their own to lose.

    The user may since have changed what was due, so that is worked out again. With `only`, other Tasks are left alone.
    """
    concerned = (
        lane for lane in changes.state.lanes.values() if only in (None, lane.task) or lane.upstream or not lane.task
    )
    for lane in [lane for lane in concerned if lane.status != "running"]:
        heads = lane.heads | (resume.found.get(lane.task, {}) if resume else {})
        has_work = not heads.items() <= changes.state.heads.items()
        if lane.automatic and not has_work and not any(commits.merged for commits in lane.commits.values()):
            lanes.drop_task(changes, lane)
        elif lane.out_of_turn and _gives_way(changes.state, lane, lane.out_of_turn, resume, has_work=has_work):
            give_way(changes, lane)
            _rest_if_running(changes, lane.task)


def _gives_way(state: State, lane: Lane, turn: OutOfTurn, resume: Resume | None, *, has_work: bool) -> bool:
    reloads = bool(resume and resume.reloaded)
    if not turn.step:  # once its Worker has run again, it goes on like any Step
        return bool(lane.attempt.about) or reloads
    if turn.back_to or (turn.judges and not has_work):
        return True
    return not has_work and (not resume or reloads or due(state) is not None)  # it has the clone that the user works in


def _rest_if_running(changes: Changes, task: str) -> None:
    if (lane := changes.state.lanes.get(task)) and lane.status == "running":
        changes.put(lane.but(status="waiting", cause="earlier_step", reason="its turn"))


def wake(changes: Changes) -> bool:
    """Lets the lanes go on that waited only for what has now been seen to. Returns whether there were any."""
    waiting = [lane for lane in changes.state.lanes.values() if lane.cause == "earlier_step"]
    ready = [lane for lane in waiting if not comes_first(changes.state, lane)]
    for lane in ready:
        changes.put(lanes.go_on_with_attempt(changes, lane))
    return bool(ready)
