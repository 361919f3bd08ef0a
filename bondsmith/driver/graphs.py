"""Takes in a Phase's Task graph, when the Phase gets to it and again whenever its documents have changed.

A Task that is done stays in the graph as it was proven. If it is now to do something else, a new Task does that, under
the same id with a number. An open Task that changes goes back to its first Worker. The Tasks that the user has added
are in no document, and join each reading.
"""

from collections.abc import Mapping

from bondsmith.driver import basis, lanes
from bondsmith.driver.effects import Changes
from bondsmith.driver.messages import GraphRead
from bondsmith.driver.plan import Written
from bondsmith.driver.state import Halt, Lane, State
from bondsmith.facts.tasks import Task

MAX_REOPENINGS = 3  # of one Phase, after one command of the user's: a later Worker may add to its graph each time


def adopt(changes: Changes, name: str, read: GraphRead) -> None:
    state, phase = changes.state, changes.state.plan.phase(name)
    old, first = state.plan.graphs.get(name, {}), name == state.phase and state.part == "graph"
    done = _done(state, name)
    was = {} if first and phase.repeat else _as_written(state, name, read)
    ids, reasons = _ids(changes, name, read, was, done)
    graph = {key: old[key] for key in done}
    written = {key: each for key, each in was.items() if key in graph}
    for task in (task for task in read.tasks if ids[task.id] not in done):
        graph[ids[task.id]] = task.but(id=ids[task.id], needs=tuple(ids[need] for need in task.needs))
        written[ids[task.id]] = Written(id=task.id, criteria=read.criteria.get(task.id, ()))
    for task in (task for task in state.plan.added.get(name, ()) if task.id not in done):
        needs = (need if need in graph else ids.get(need, "") for need in task.needs)
        graph[task.id] = task.but(needs=tuple(filter(None, needs)))
    _withdraw_allowances(changes, graph, {ids[task.id]: task for task in read.tasks if ids[task.id] in done})
    plan = state.plan.with_tasks(name, graph)
    changes.update(plan=plan.but(written=plan.written | {name: written}))
    if read.documents is not None:
        digests = basis.graph_documents(state, phase, read.documents)
        changes.update(documents=read.documents, graphs_read=state.graphs_read | {name: digests})
    if first or graph != old:
        changes.emit({"type": "tasks_read", "phase": name, "tasks": [key for key in graph if key not in done]})
    for key, reason in reasons.items():
        changes.outdated(name, f"Task {key}", reason)
    for lane in changes.state.lanes.values():
        if (lane := lanes.in_turn(lane) or lane).phase == name and lane.task in old:
            _follow(changes, lane, old[lane.task], was.get(lane.task))
    if first:
        others = {key: tasks for key, tasks in state.done_before.items() if key != name}
        changes.update(part="steps", done_tasks=done, done_before=others)
    elif len(graph) > len(done) and (name, "steps") != (state.phase, state.part):
        _reopen(changes, name, done)


def _done(state: State, name: str) -> tuple[str, ...]:
    if name == state.phase and state.part != "graph":
        return state.done_tasks
    if name in state.finished or state.plan.phase(name).repeat:
        return tuple(state.plan.graphs.get(name, ()))
    return state.done_before.get(name, ())


def _as_written(state: State, name: str, read: GraphRead) -> Mapping[str, Written]:
    """Returns what the document said of each pinned Task. An earlier version did not keep that."""
    if name in state.plan.written:
        return state.plan.written[name]
    keys = state.plan.graphs.get(name, {}).keys() - {task.id for task in state.plan.added.get(name, ())}
    return {key: Written(id=key, criteria=read.criteria.get(key, ())) for key in sorted(keys)}


def _ids(
    changes: Changes, name: str, read: GraphRead, was: Mapping[str, Written], done: tuple[str, ...]
) -> tuple[dict[str, str], dict[str, str]]:
    """Returns the id under which each Task is pinned, and why any that was done has to be done anew."""
    plan, finished, number = changes.state.plan, set(done), changes.state.counter
    old, ids, reasons = plan.graphs.get(name, {}), {}, {}
    last_done = {each.id: key for key, each in was.items() if key in finished}
    still_open = {each.id: key for key, each in was.items() if key not in finished}
    taken = {key for graph in plan.graphs.values() for key in graph} if plan.phase(name).repeat else finished
    taken = taken | {task.id for task in plan.added.get(name, ())}
    for task in read.tasks:
        before = last_done.get(task.id)
        change = _change(old[before], was[before], task, read.criteria.get(task.id, ())) if before else ""
        if before and not change:
            ids[task.id] = before
        else:
            ids[task.id] = still_open.get(task.id) or (f"{task.id}.{number}" if task.id in taken else task.id)
        if before and change and task.id not in still_open:
            reasons[before] = f"{change} since it was done, so Task {ids[task.id]} does what it now asks"
    return ids, reasons


def _change(old: Task, written: Written, new: Task, criteria: tuple[str, ...]) -> str:
    """Says how a Task asks for something that it did not. To ask for less, or to lay the words out anew, is none."""
    if old.goal.split() != new.goal.split():
        return "its goal has changed"
    if old.repo != new.repo:
        return "its repo has changed"
    if old.kind != new.kind and new.kind == "behaviour":
        return "its kind has changed"
    return "" if set(criteria) <= set(written.criteria) else "its acceptance criteria have changed"


def _withdraw_allowances(changes: Changes, graph: dict[str, Task], now: Mapping[str, Task]) -> None:
    """Has the branch proven again where a Task that is done was allowed a test that it no longer is."""
    for key, task in now.items():
        if set(graph[key].may_change_tests) - set(task.may_change_tests):
            graph[key] = graph[key].but(may_change_tests=task.may_change_tests)
            changes.update(proven={repo: each for repo, each in changes.state.proven.items() if repo != task.repo})


def _follow(changes: Changes, lane: Lane, old: Task, was: Written | None) -> None:
    """Brings an open Task's lane into line with the graph."""
    plan = changes.state.plan
    new = plan.graphs[lane.phase].get(lane.task)
    if not new or new.repo != old.repo:
        lanes.drop_task(changes, lane)
    elif was and (change := _change(old, was, new, plan.written[lane.phase][lane.task].criteria)):
        _start_again(changes, lane, change)
    elif old.kind != new.kind or set(old.may_change_tests) - set(new.may_change_tests):
        reason = "its kind has changed" if old.kind != new.kind else "it may change fewer tests"
        changes.put(lanes.with_gates_outdated(lane, reason))


def _start_again(changes: Changes, lane: Lane, change: str) -> None:
    steps = changes.state.steps_of(lane)
    index = next((index for index, step in enumerate(steps) if step.all_workers), 0)
    if lane.index < index or (steps[index].name not in lane.attempt_numbers and lane.index == index):
        changes.put(lane)
        return
    changes.outdated(lane.phase, f"Task {lane.task}", f"{change}, so it goes back to {steps[index].name}")
    lane = lane.but(failures={}, failed_attempt="", questions={}, lineage=changes.next_number()).with_budgets_renewed()
    changes.put(lanes.go_back(changes, lane, index, lanes.start_of(lane, steps, index)))


def _reopen(changes: Changes, name: str, done: tuple[str, ...]) -> None:
    """Opens a Phase again for its new Tasks. What came after it was about the branch without them, and runs again."""
    state, chain = changes.state, [phase.name for phase in changes.state.plan.flow.chain]
    later = [each for each in chain[chain.index(name) + 1 :] if each in state.finished] if name in chain else []
    done_before = {each: tuple(state.plan.graphs[each]) for each in later if each in state.plan.graphs}
    if state.phase:
        lanes.set_aside(changes)
    if state.phase not in ("", name):
        changes.update(until=state.until or state.phase)
        done_before |= {state.phase: state.done_tasks} if state.done_tasks else {}
    for each in later:
        changes.outdated(each, f"Phase {each}", f"{name} has Tasks to do, so it runs again after them")
        changes.emit({"type": "phase_set_aside", "phase": each})
    changes.update(
        phase=name,
        part="steps",
        phase_base=state.phase_base if name == state.phase else state.heads,
        done_tasks=done,
        done_before=state.done_before | done_before,
        finished=tuple(each for each in state.finished if each != name and each not in later),
        passed={key: each for key, each in changes.state.passed.items() if each.phase not in later},
    )
    changes.emit({"type": "phase_started", "phase": name})
    key = f"Phase {name}"
    changes.update(reopened=state.reopened | {key: state.reopened.get(key, 0) + 1})
    if changes.state.reopened[key] > MAX_REOPENINGS:
        reason = f"the Tasks of {name} have changed again, after it was opened {MAX_REOPENINGS} more times for them"
        changes.update(halt=Halt(status="held", reason=reason))
        changes.emit({"type": "phase_halted", "phase": name, "reason": reason, "cause": "outdated"})
