"""How a lane gets from one Step, or one attempt, to another."""

from bondsmith.driver.changes import Changes
from bondsmith.driver.state import Heads, Lane, Stage
from bondsmith.facts.scope import Commits
from bondsmith.flow.actions import INTEGRATE
from bondsmith.flow.schema import Step

_OF_ONE_ATTEMPT = ("stage", "status", "reason", "token", "candidate", "onto", "skip_work", "on_failure", "attended")
_OF_ONE_ATTEMPT_WORK = ("began", "problem", "mishap", "gave_up", "chosen")


def cleared(lane: Lane) -> Lane:
    """Ready for a new attempt."""
    blank = Lane(phase=lane.phase, part=lane.part, commits={})
    return lane.but(**{name: getattr(blank, name) for name in (*_OF_ONE_ATTEMPT, *_OF_ONE_ATTEMPT_WORK)})


def open_lane(turn: Changes, blank: Lane, heads: Heads, bases: Heads) -> None:
    records = turn.state.records
    commits = {
        repo: Commits(base=bases[repo], head=head, start=head, records=records.get(repo, {}))
        for repo, head in heads.items()
    }
    lane = blank.but(commits=commits, lineage=turn.count())
    turn.put(lane.but(starts={turn.state.step_of(lane).name: heads}))


def go_on(turn: Changes, lane: Lane) -> None:
    """Leaves a Step that passed or was skipped."""
    steps = turn.state.steps_of(lane)
    if lane.index + 1 == len(steps) or (lane.upstream and steps[lane.index].action == INTEGRATE):
        finish(turn, lane)
        return
    moved = any(commits.head != commits.start for commits in lane.commits.values())
    starts = lane.starts | ({steps[lane.index + 1].name: lane.heads} if moved else {})
    turn.put(_at(lane.but(starts=starts), lane.index + 1, lane.heads))


def finish(turn: Changes, lane: Lane) -> None:
    turn.drop(lane)
    if lane.task:
        turn.tell("task_finished", phase=lane.phase, task=lane.task, heads=lane.heads)
    if lane.task and not lane.upstream:
        turn.change(done_tasks=(*turn.state.done_tasks, lane.task))
    if not lane.task:
        turn.change(records={repo: commits.records for repo, commits in lane.commits.items()})
        if turn.state.plan.phase(lane.phase).repeat or lane.part != "steps":
            turn.change(rounds=turn.state.rounds | {lane.phase: lane.attempts})


def go_back(turn: Changes, lane: Lane, index: int, rewind: Heads | None = None) -> Lane:
    """To an earlier Step, or to a new attempt of this one. The commits so far stay, unless `rewind` is given."""
    steps = turn.state.steps_of(lane)
    start, later = start_of(lane, steps, index), steps[index:]
    if index != lane.index or rewind:
        turn.tell("went_back", lane, to=steps[index].name, left=lane.heads, rewound=rewind is not None)
    if rewind and rewind != lane.heads:
        lane = lane.moved(rewind).but(lineage=turn.count())
    undone, unstarted = {step.record for step in later}, {step.name for step in later[1:]}
    commits = {
        repo: each.but(records={name: commit for name, commit in each.records.items() if name not in undone})
        for repo, each in lane.commits.items()
    }
    starts = {name: heads for name, heads in lane.starts.items() if name not in unstarted}
    starts[steps[index].name] = start
    return _at(lane.but(commits=commits, starts=starts), index, start)


def start_of(lane: Lane, steps: tuple[Step, ...], index: int) -> Heads:
    """A Step ahead of the one at which the lane opened begins where the lane did."""
    begun = (lane.starts[step.name] for step in reversed(steps[: index + 1]) if step.name in lane.starts)
    return next(begun, None) or next(iter(lane.starts.values()))


def _at(lane: Lane, index: int, start: Heads) -> Lane:
    commits = {repo: each.but(start=start[repo]) for repo, each in lane.commits.items()}
    spent = lane.spent if index == lane.index else type(lane.spent)()
    return cleared(lane).but(index=index, commits=commits, spent=spent, stage=Stage.WHEN)


def index_of(steps: tuple[Step, ...], name: str | None, otherwise: int) -> int:
    return next((index for index, step in enumerate(steps) if step.name == name), otherwise)


def catch_up(turn: Changes, lane: Lane, heads: Heads) -> Lane:
    """Moves a lane that has no work of its own to where the Feature's branch is now."""
    heads = {repo: heads[repo] for repo in lane.commits}
    if heads == lane.heads:
        return lane
    commits = {
        repo: each.but(head=heads[repo], start=heads[repo], base=heads[repo] if lane.task else each.base)
        for repo, each in lane.commits.items()
    }
    return lane.but(commits=commits, starts=dict.fromkeys(lane.starts, heads), lineage=turn.count())
