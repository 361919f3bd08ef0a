"""Opens and closes Phases, and starts each Task once those that it needs are done."""

from collections.abc import Sequence
from itertools import islice

from bondsmith.base.errors import BadInput, nearest
from bondsmith.base.names import Part
from bondsmith.driver import lanes
from bondsmith.driver.effects import Changes, ReadGraph
from bondsmith.driver.messages import Start, Sync
from bondsmith.driver.state import Lane, State
from bondsmith.facts.tasks import Task


def start(changes: Changes, message: Start) -> None:
    """Opens a Phase, unless it is finished or open already."""
    state = changes.state
    name = message.phase or state.next_phase
    known = [phase.name for phase in state.plan.flow.phases]
    if name and name not in known:
        raise BadInput(f"the Flow {state.plan.flow.name!r} has no Phase {name!r}", fix=nearest(name, known))
    if not name or name in state.finished:
        return
    changes.update(through=message.through or (state.through and name == state.phase))
    if name != state.phase:
        _make_way(changes, name)
        _open(changes, name)


def _make_way(changes: Changes, name: str) -> None:
    """Refuses a Phase out of turn. One that repeats may set aside a resting Phase that has no work to lose."""
    state, repeats = changes.state, changes.state.plan.phase(name).repeat
    if not repeats and name != state.next_phase:
        fix = f"bondsmith {'resume' if state.phase else 'start'} {state.name}"
        raise BadInput(f"the Phase {state.next_phase!r} comes first", where=state.name, fix=fix)
    if not state.lanes and not state.phase:
        return
    own = state.lanes.get("")
    if state.status == "running" or len(state.lanes) > 1 or not own or _has_work(state, own) or state.done_tasks:
        raise _work_is_open(state)
    changes.emit({"type": "phase_set_aside", "phase": state.phase})
    changes.update(lanes={}, rounds=state.rounds | {state.phase: own.attempt_numbers})


def _has_work(state: State, own: Lane) -> bool:
    return own.heads != state.heads


def _work_is_open(state: State) -> BadInput:
    fix = f"finish that first: bondsmith {'attach' if state.status == 'running' else 'resume'} {state.name}"
    return BadInput(f"is {state.status}, with work still open", where=state.name, fix=fix)


def _open(changes: Changes, name: str) -> None:
    changes.update(phase=name, phase_base=changes.state.heads, done_tasks=(), halt=None)
    changes.emit({"type": "phase_started", "phase": name})
    _open_part(changes, "before")


def _open_part(changes: Changes, part: Part) -> None:
    state = changes.state
    changes.update(part=part)
    if state.plan.phase(state.phase).part(part):
        blank = Lane(phase=state.phase, part=part, commits={}, attempt_numbers=state.rounds.get(state.phase, {}))
        lanes.open_lane(changes, blank, state.heads, state.phase_base)


def schedule(changes: Changes) -> bool:
    """Takes the open Phase one move further. False when it has to wait."""
    state = changes.state
    if not state.phase or state.halt or state.graph_token or any(lane.upstream for lane in state.lanes.values()):
        return False
    each = state.plan.phase(state.phase).each
    if state.part == "steps" and each and len(state.done_tasks) < len(state.plan.graphs[state.phase]):
        return not state.draining and _open_tasks(changes)
    if state.lanes:
        return False
    if state.part in ("before", "graph") and each:
        changes.update(part="graph", graph_token=changes.next_number())
        changes.effects.append(ReadGraph(changes.state.graph_token))
    elif state.part == "after":
        _close(changes)
    else:
        _open_part(changes, "steps" if state.part == "before" else "after")
    return True


def _open_tasks(changes: Changes) -> bool:
    state = changes.state
    room = state.width - sum(lane.status == "running" for lane in state.lanes.values())
    if room <= 0:
        return False
    done = set(state.done_tasks)
    pending = (
        task for key, task in state.plan.graphs[state.phase].items() if key not in done and key not in state.lanes
    )
    ready = list(islice((task for task in pending if done.issuperset(task.needs)), room))
    for task in ready:
        blank = Lane(phase=state.phase, part="steps", task=task.id, commits={})
        lanes.open_lane(changes, blank, {task.repo: state.heads[task.repo]}, state.heads)
    return bool(ready)


def _close(changes: Changes) -> None:
    state = changes.state
    repeats = state.plan.phase(state.phase).repeat
    changes.emit({"type": "phase_finished", "phase": state.phase})
    changes.update(phase="", done_tasks=(), finished=state.finished if repeats else (*state.finished, state.phase))
    if state.through and not state.draining and changes.state.next_phase:
        _open(changes, changes.state.next_phase)


def graph_read(changes: Changes, tasks: Sequence[Task]) -> None:
    """Pins the Phase's Tasks. A Phase that runs again keeps its earlier ones as done, and numbers ids that clash."""
    state = changes.state
    repeats = state.plan.phase(state.phase).repeat
    earlier = state.plan.graphs.get(state.phase, {}) if repeats else {}
    clash = repeats and any(task.id in graph for task in tasks for graph in state.plan.graphs.values())
    ids = {task.id: f"{task.id}.{state.counter}" if clash else task.id for task in tasks}
    graph = {ids[task.id]: task.but(id=ids[task.id], needs=tuple(ids[need] for need in task.needs)) for task in tasks}
    changes.update(plan=state.plan.with_tasks(state.phase, earlier | graph), done_tasks=tuple(earlier), part="steps")
    changes.emit({"type": "tasks_read", "phase": state.phase, "tasks": list(graph)})


def sync(changes: Changes, message: Sync) -> None:
    """Opens a Task for each base branch that has moved. It begins at the Step that merges."""
    state, own = changes.state, changes.state.lanes.get("")
    syncing = any(lane.upstream for lane in state.lanes.values())
    if state.status == "running" or syncing or (own and _has_work(state, own)):
        raise _work_is_open(state)
    phase, index = state.plan.merge_step()
    changes.update(through=False)
    for repo, tip in message.tips.items():
        changes.update(syncs=changes.state.syncs + 1)
        blank = Lane(
            phase=phase.name, part="steps", task=f"sync.{changes.state.syncs}", index=index, commits={}, upstream=tip
        )
        changes.emit({"type": "sync_started", "task": blank.task, "repo": repo, "tip": tip})
        lanes.open_lane(changes, blank, {repo: state.heads[repo]}, state.heads)
