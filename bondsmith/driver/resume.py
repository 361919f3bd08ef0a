"""Re-enters the Steps that rest, after adopting an edited Flow, Task graph or config if the user asks for that."""

from bondsmith.base.errors import BadInput, nearest
from bondsmith.base.events import Heads
from bondsmith.base.names import PARTS
from bondsmith.driver import basis, consumers, lanes, reopen
from bondsmith.driver.effects import Changes
from bondsmith.driver.messages import Resume
from bondsmith.driver.plan import Plan
from bondsmith.driver.state import Basis, Lane, Stage, State
from bondsmith.driver.steering import require_task
from bondsmith.facts.scope import Commits
from bondsmith.flow.actions import INTEGRATE
from bondsmith.flow.schema import Step
from bondsmith.verbs.verdict import Verdict


def resume(changes: Changes, message: Resume) -> None:
    was_resting = changes.state.status not in ("running", "ready", "done")
    resting_lanes(changes.state, message.task)  # refuses a Task that cannot go on
    was_open = message.task is None or message.task in changes.state.lanes
    if not message.only_abandoned:
        others = {task: reason for task, reason in changes.state.stopped.items() if message.task not in (None, task)}
        changes.update(stopped=others)
    reopen.clear_the_way(changes, message, only=message.task)
    if message.reloaded:
        reload(changes, message.reloaded)
    changes.update(budget=message.budget.over(changes.state.budget), unpriced="")
    resting = resting_lanes(changes.state, message.task if message.task in changes.state.lanes else None)
    resting = [lane for lane in resting if was_open and (lane.cause == "abandoned" or not message.only_abandoned)]
    _check_target(changes.state, resting, message.from_step)
    if not resting and not (was_resting and was_open):
        return
    changes.update(halt=None, resumes=changes.state.resumes + 1)
    budget = message.budget.model_dump(exclude_none=True)
    changes.emit(
        {
            "type": "resumed",
            "task": message.task or None,
            "note": message.note,
            "from_step": message.from_step,
            "no_worker": message.no_worker,
            "budget": budget,
        }
    )
    for lane in resting:
        _re_enter(changes, lane.but(note=message.note or lane.note), message)


def resting_lanes(state: State, task: str | None = None) -> list[Lane]:
    """Returns the lanes that `resume` would re-enter. While a base branch is being merged in, only that one's."""
    if task:
        require_task(state, task)
    resting = [lane for lane in state.lanes.values() if lane.status != "running" and task in (None, lane.task)]
    if not any(lane.upstream for lane in state.lanes.values()):
        return resting
    if task is not None and resting and not resting[0].upstream:
        fix = f"bondsmith {'attach' if state.status == 'running' else 'resume'} {state.name}"
        raise BadInput("the merge of the base branch comes first", where=state.name, fix=fix)
    return [lane for lane in resting if lane.upstream]


def runs_already(state: State, task: str | None) -> bool:
    """Whether the Feature runs, and has nothing that a `resume` of it, or of this Task, would set going."""
    is_put_off = any(task in (None, each) for each in state.stopped)
    return state.status == "running" and not (resting_lanes(state, task) or is_put_off or state.draining)


def _reached(state: State, lane: Lane) -> list[str]:
    return [step.name for step in state.steps_of(lane)[: lane.index + 1]]


def _check_target(state: State, resting: list[Lane], target: str) -> None:
    if target and not resting:
        raise BadInput(f"is {state.status}: no Step rests", where=state.name, fix="leave out --from")
    if target and target not in (reached := {name for lane in resting for name in _reached(state, lane)}):
        raise BadInput(f"no Step at rest is, or comes after, {target!r}", where="--from", fix=nearest(target, reached))


def _re_enter(changes: Changes, lane: Lane, message: Resume) -> None:
    before, lane = lane.heads, lanes.with_found(changes, lane, message.found.get(lane.task, {}))
    lane, by_hand = lane.but(failures={}, failed_early={}, fixes=0).with_budgets_renewed(), lane.heads != before
    if not by_hand and _untouched(changes.state, lane):
        lane = lanes.catch_up(changes, lane, changes.state.heads)
    if lane.status == "held":  # it may have lacked what a library has gained since
        lane = consumers.with_integrated(changes.state, lane)
    steps = changes.state.steps_of(lane)
    if message.from_step in _reached(changes.state, lane):
        index = lanes.index_of(steps, message.from_step, lane.index)
        start: Heads = lanes.start_of(lane, steps, index)
        lane = lanes.go_back(changes, lane.but(lineage=changes.next_number()), index, start)
    else:
        lane = _again(changes, lane, by_hand=by_hand)
    if message.no_worker:
        lane = lane.with_attempt(skip_work=True, on_failure="hold")
    changes.put(lane.with_attempt(attended=lane.attempt.attended or message.attended))


def _untouched(state: State, lane: Lane) -> bool:
    """Whether no Worker has begun this Task, so that it can start from what has been integrated since."""
    fresh = (
        lane.task
        and not (lane.upstream or lane.out_of_turn)
        and lane.index == 0
        and not state.step_of(lane).all_workers
    )
    return bool(fresh) and all(each.head == each.base for each in lane.commits.values())


def _again(changes: Changes, lane: Lane, *, by_hand: bool) -> Lane:
    step, steps = changes.state.step_of(lane), changes.state.steps_of(lane)
    if by_hand and not lane.out_of_turn and (index := _proof_of_commits(steps, lane.index)) is not None:
        return lanes.go_back(changes, lane, index).with_attempt(skip_work=True)
    gains_base = lane.behind and lane.status == "held" and lane.stage is not Stage.POST
    if gains_base or (by_hand and (step.action or lane.out_of_turn)):
        return lanes.go_back(changes, lane, lane.index)  # so that `pre` sees the new commits too
    if lane.status == "held" and lane.stage is Stage.POST:
        # The user's own answer may be all that was lacking, so what is there is judged before a Worker is paid.
        judge_first = not (step.all_workers or step.action) or len(changes.state.allowed) > lane.allowed_seen
        free = judge_first and bool(step.all_workers or step.retry_from)
        lane = lanes.go_back(changes, lane, lane.index)
        return lane.with_attempt(skip_work=judge_first, on_failure="retry_free" if free else "retry")
    return lanes.go_on_with_attempt(changes, lane)


def _proof_of_commits(steps: tuple[Step, ...], index: int) -> int | None:
    """Returns the Step that proves commits by hand like a Worker's, if the current Step expects no commits."""
    step = steps[index]
    if step.action == INTEGRATE and step.retry_from:
        return lanes.index_of(steps, step.retry_from, index)
    if step.retry_from or (step.all_workers and not step.read_only):
        return None
    return max((earlier for earlier in range(index) if steps[earlier].retry_from), default=None)


def reload(changes: Changes, plan: Plan) -> None:
    """Adopts the Flow and the config. What rested on the old ones is then out of date, as is an edited Task graph."""
    old = changes.state
    _check(old, plan)
    changed = [name for name, part in _parts(plan).items() if part != _parts(old.plan)[name]]
    changes.update(plan=plan, inputs=old.inputs | basis.pinned_inputs(plan), lanes={})
    changes.update(passed=_bases_under(changes.state, old))
    if any(each.reason and not each.basis for each in basis.outdated(changes.state)):
        changed.insert(len(changed) - ("documents" in changed), "tasks")
    configs = {name: repo.config_source for name, repo in plan.repos.items()}
    changes.emit({"type": "reloaded", "changed": changed, "configs": configs})
    for lane in old.lanes.values():
        _carry_over(changes, lane.but(passed=_carried(lane.passed, old.plan, plan)), old)


def _parts(plan: Plan) -> dict[str, object]:
    return {"flow": plan.flow, "config": plan.repos, "documents": plan.given}


def _bases_under(new: State, old: State) -> dict[str, Basis]:
    """Returns what the Steps outside Tasks rest on. One that read no document needs a Basis only if it has changed."""
    passed, own = dict(old.passed), old.lanes.get("")
    commits = {repo: Commits(base=old.bases[repo], head=head, start=head) for repo, head in old.heads.items()}
    for phase in old.plan.flow.phases:
        for part in (part for part in PARTS if part != "steps" or not phase.each):
            steps = phase.part(part) if phase.name in old.finished else ()
            if own and (own.phase, own.part) == (phase.name, part):
                steps = phase.part(part)[: own.index]
            for step in (step for step in steps if not step.when and not step.unless):
                held = (text for group in step.post if not group.when for text in group.post)
                kept = tuple(Verdict(condition=text, holds=True, required="", found="as before") for text in held)
                blank = Basis(phase=phase.name, part=part, step=step.name, commits=commits, kept=kept)
                passed.setdefault(blank.key, blank)
    return {key: each for key, each in _carried(passed, old.plan, new.plan).items() if each.inputs or each.outdated}


def _carried(passed: dict[str, Basis], old: Plan, new: Plan) -> dict[str, Basis]:
    """Keeps the Basis of each Step that is still in the Flow. One that has gained a Postcondition is out of date."""

    def step_in(plan: Plan, of: Basis) -> Step | None:
        return next((step for step in plan.phase(of.phase).part(of.part) if step.name == of.step), None)

    carried = {}
    for key, each in passed.items():
        if (was := step_in(old, each)) and (now := step_in(new, each)):
            asks_more = _asked(now) - _asked(was)
            carried[key] = each.but(outdated="the Flow asks more of it") if asks_more else each
    return carried


def _asked(step: Step) -> set[tuple[tuple[str, ...], str]]:
    return {(group.when, text) for group in step.post for text in group.post}


def require_rest(state: State) -> None:
    if state.status == "running":
        raise BadInput("is running, so it cannot be reloaded", where=state.name, fix=f"bondsmith stop {state.name}")


def _check(old: State, plan: Plan) -> None:
    require_rest(old)
    for name in filter(None, {old.phase, *(lane.phase for lane in old.lanes.values())}):
        was, now = old.plan.phase(name), plan.phase(name)
        if (was.name, was.each) != (now.name, now.each):
            what = f"the open Phase {name!r} is gone from the Flow, or its `each` has changed"
            raise BadInput(what, where=plan.flow_source, fix="put it back, or make a new Feature")


def _carry_over(changes: Changes, lane: Lane, old: State) -> None:
    """Puts the lane at the first Step that it has not passed, so that a Step added before it runs too."""
    passed = {step.name for step in old.steps_of(lane)[: lane.index]}
    steps = changes.state.steps_of(lane)
    index = next((index for index, step in enumerate(steps) if step.name not in passed), len(steps))
    if index == len(steps):
        lanes.finish(changes, lane)
    elif steps[index] == old.step_of(lane) or (steps[index].name == old.step_of(lane).name and lane.status == "held"):
        changes.put(lane.but(index=index))
    else:
        begun = lane.but(index=index, starts=lane.starts | {steps[index].name: lane.heads})
        changes.put(lanes.go_back(changes, begun, index).but(status="interrupted", cause="stopped"))
