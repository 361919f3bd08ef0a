"""Moves a lane from one Step, or one attempt, to another."""

from bondsmith.base.events import Heads
from bondsmith.config.budget import Spent
from bondsmith.driver.effects import Changes
from bondsmith.driver.state import Attempt, Lane, Stage
from bondsmith.facts.scope import Commits
from bondsmith.flow.actions import INTEGRATE
from bondsmith.flow.schema import Step


def open_lane(changes: Changes, blank: Lane, heads: Heads, bases: Heads) -> None:
    records = changes.state.records
    commits = {
        repo: Commits(base=bases[repo], head=head, start=head, records=records.get(repo, {}))
        for repo, head in heads.items()
    }
    lane = blank.but(commits=commits, lineage=changes.next_number())
    changes.put(lane.but(starts={changes.state.step_of(lane).name: heads}))


def go_on(changes: Changes, lane: Lane) -> None:
    """Leaves a Step that passed or was skipped."""
    steps = changes.state.steps_of(lane)
    if lane.index + 1 == len(steps) or (lane.upstream and steps[lane.index].action == INTEGRATE):
        finish(changes, lane)
        return
    moved = any(commits.head != commits.start for commits in lane.commits.values())
    starts = lane.starts | ({steps[lane.index + 1].name: lane.heads} if moved else {})
    changes.put(_at(lane.but(starts=starts), lane.index + 1, lane.heads))


def finish(changes: Changes, lane: Lane) -> None:
    changes.drop(lane)
    if lane.task:
        changes.emit({"type": "task_finished", "phase": lane.phase, "task": lane.task, "heads": lane.heads})
    if lane.task and not lane.upstream:
        changes.update(done_tasks=(*changes.state.done_tasks, lane.task))
    if not lane.task:
        changes.update(records={repo: commits.records for repo, commits in lane.commits.items()})
        if changes.state.plan.phase(lane.phase).repeat or lane.part != "steps":
            changes.update(rounds=changes.state.rounds | {lane.phase: lane.attempt_numbers})


def go_back(changes: Changes, lane: Lane, index: int, rewind: Heads | None = None) -> Lane:
    """Returns the lane at an earlier Step, or at a new attempt of this one. It keeps its commits, or `rewind`s."""
    steps = changes.state.steps_of(lane)
    start, later = start_of(lane, steps, index), steps[index:]
    if index != lane.index or rewind:
        changes.emit(
            {
                "type": "went_back",
                **changes.state.place_of(lane),
                "to": steps[index].name,
                "left": lane.heads,
                "rewound": rewind is not None,
            }
        )
    if rewind and rewind != lane.heads:
        lane = lane.moved(rewind).but(lineage=changes.next_number())
    undone, unstarted = {step.record for step in later}, {step.name for step in later[1:]}
    commits = {
        repo: each.but(records={name: commit for name, commit in each.records.items() if name not in undone})
        for repo, each in lane.commits.items()
    }
    starts = {name: heads for name, heads in lane.starts.items() if name not in unstarted}
    starts[steps[index].name] = start
    return _at(lane.but(commits=commits, starts=starts), index, start)


def start_of(lane: Lane, steps: tuple[Step, ...], index: int) -> Heads:
    """Returns the commits at which a Step began. For a Step that the lane never ran, that is where the lane opened."""
    begun = (lane.starts[step.name] for step in reversed(steps[: index + 1]) if step.name in lane.starts)
    return next(begun, None) or next(iter(lane.starts.values()))


def _at(lane: Lane, index: int, start: Heads) -> Lane:
    commits = {repo: each.but(start=start[repo]) for repo, each in lane.commits.items()}
    spent = lane.spent if index == lane.index else Spent()
    return lane.running(Stage.WHEN).but(index=index, commits=commits, spent=spent, attempt=Attempt())


def index_of(steps: tuple[Step, ...], name: str | None, otherwise: int) -> int:
    return next((index for index, step in enumerate(steps) if step.name == name), otherwise)


def catch_up(changes: Changes, lane: Lane, heads: Heads) -> Lane:
    """Moves a lane that has no work of its own to where the Feature's branch is now."""
    heads = {repo: heads[repo] for repo in lane.commits}
    if heads == lane.heads:
        return lane
    commits = {
        repo: each.but(head=heads[repo], start=heads[repo], base=heads[repo] if lane.task else each.base)
        for repo, each in lane.commits.items()
    }
    return lane.but(commits=commits, starts=dict.fromkeys(lane.starts, heads), lineage=changes.next_number())
