"""Opens and closes Phases, and starts each Task once those that it needs are done."""

from collections.abc import Sequence

from bondsmith.base.errors import BadInput, nearest
from bondsmith.driver import lanes
from bondsmith.driver.changes import Changes
from bondsmith.driver.effects import ReadGraph
from bondsmith.driver.messages import Start, Sync
from bondsmith.driver.state import Lane, State
from bondsmith.facts.tasks import Task
from bondsmith.flow.resolved import Part


def start(turn: Changes, message: Start) -> None:
    """Does nothing where the Phase is finished, or is open already."""
    state = turn.state
    name = message.phase or state.next_phase
    known = [phase.name for phase in state.plan.flow.phases]
    if name and name not in known:
        raise BadInput(f"the Flow {state.plan.flow.name!r} has no Phase {name!r}", fix=nearest(name, known))
    if not name or name in state.finished:
        return
    turn.change(through=message.through or (state.through and name == state.phase))
    if name != state.phase:
        _make_way(turn, name)
        _open(turn, name)


def _make_way(turn: Changes, name: str) -> None:
    """A Phase that repeats may cut in on one that rests with nothing to lose. That one then starts afresh."""
    state, repeats = turn.state, turn.state.plan.phase(name).repeat
    if not repeats and name != state.next_phase:
        fix = f"bondsmith {'resume' if state.phase else 'start'} {state.name}"
        raise BadInput(f"the Phase {state.next_phase!r} comes first", where=state.name, fix=fix)
    if not state.lanes and not state.phase:
        return
    own = state.lanes.get("")
    if state.status == "running" or len(state.lanes) > 1 or not own or _has_work(state, own) or state.done_tasks:
        raise BadInput(f"is {state.status}, with work still open", where=state.name, fix=_finish_first(state))
    turn.tell("phase_set_aside", phase=state.phase)
    turn.change(lanes={}, rounds=state.rounds | {state.phase: own.attempts})


def _has_work(state: State, own: Lane) -> bool:
    return own.heads != state.heads


def _finish_first(state: State) -> str:
    return f"finish that first: bondsmith {'attach' if state.status == 'running' else 'resume'} {state.name}"


def _open(turn: Changes, name: str) -> None:
    turn.change(phase=name, phase_base=turn.state.heads, done_tasks=(), halt=None)
    turn.tell("phase_started", phase=name)
    _open_part(turn, "before")


def _open_part(turn: Changes, part: Part) -> None:
    state = turn.state
    turn.change(part=part)
    if state.plan.phase(state.phase).part(part):
        blank = Lane(phase=state.phase, part=part, commits={}, attempts=state.rounds.get(state.phase, {}))
        lanes.open_lane(turn, blank, state.heads, state.phase_base)


def schedule(turn: Changes) -> bool:
    """Takes the open Phase one move further. False when it has to wait."""
    state = turn.state
    if not state.phase or state.halt or state.graph_token or any(lane.upstream for lane in state.lanes.values()):
        return False
    each = state.plan.phase(state.phase).each
    if state.part == "steps" and each and len(state.done_tasks) < len(state.plan.graphs[state.phase]):
        return not state.draining and _open_tasks(turn)
    if state.lanes:
        return False
    if state.part in ("before", "graph") and each:
        turn.change(part="graph", graph_token=turn.count())
        turn.effects.append(ReadGraph(turn.state.graph_token))
    elif state.part == "after":
        _close(turn)
    else:
        _open_part(turn, "steps" if state.part == "before" else "after")
    return True


def _open_tasks(turn: Changes) -> bool:
    state = turn.state
    room = state.width - sum(lane.status == "running" for lane in state.lanes.values())
    if room <= 0:
        return False
    done = set(state.done_tasks)
    pending = (
        task for key, task in state.plan.graphs[state.phase].items() if key not in done and key not in state.lanes
    )
    ready = [
        task for task, _ in zip((each for each in pending if done.issuperset(each.needs)), range(room), strict=False)
    ]
    for task in ready:
        blank = Lane(phase=state.phase, part="steps", task=task.id, commits={})
        lanes.open_lane(turn, blank, {task.repo: state.heads[task.repo]}, state.heads)
    return bool(ready)


def _close(turn: Changes) -> None:
    state = turn.state
    repeats = state.plan.phase(state.phase).repeat
    turn.tell("phase_finished", phase=state.phase)
    turn.change(phase="", done_tasks=(), finished=state.finished if repeats else (*state.finished, state.phase))
    if state.through and not state.draining and turn.state.next_phase:
        _open(turn, turn.state.next_phase)


def graph_read(turn: Changes, tasks: Sequence[Task]) -> None:
    """A Phase that runs again keeps its earlier Tasks, as done. A new Task with an old id gets a number."""
    state = turn.state
    earlier = state.plan.graphs.get(state.phase, {}) if state.plan.phase(state.phase).repeat else {}
    taken = (
        {key for graph in state.plan.graphs.values() for key in graph}
        if state.plan.phase(state.phase).repeat
        else set()
    )
    clash = any(task.id in taken for task in tasks)
    ids = {task.id: f"{task.id}.{state.counter}" if clash else task.id for task in tasks}
    graph = {ids[task.id]: task.but(id=ids[task.id], needs=tuple(ids[need] for need in task.needs)) for task in tasks}
    turn.change(plan=state.plan.with_tasks(state.phase, earlier | graph), done_tasks=tuple(earlier), part="steps")
    turn.tell("tasks_read", phase=state.phase, tasks=list(graph))


def sync(turn: Changes, message: Sync) -> None:
    """Each moved base branch comes in as a Task of its own, which begins at the merge."""
    state, own = turn.state, turn.state.lanes.get("")
    syncing = any(lane.upstream for lane in state.lanes.values())
    if state.status == "running" or syncing or (own and _has_work(state, own)):
        raise BadInput(f"is {state.status}, with work still open", where=state.name, fix=_finish_first(state))
    phase, index = state.plan.merge_step()
    turn.change(through=False)
    for repo, tip in message.tips.items():
        turn.change(syncs=turn.state.syncs + 1)
        blank = Lane(
            phase=phase.name, part="steps", task=f"sync.{turn.state.syncs}", index=index, commits={}, upstream=tip
        )
        turn.tell("sync_started", task=blank.task, repo=repo, tip=tip)
        lanes.open_lane(turn, blank, {repo: state.heads[repo]}, state.heads)
