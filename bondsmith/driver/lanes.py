"""Moves a lane from one Step, or one attempt, to another."""

from bondsmith.base.events import Cause, Heads, WentBack
from bondsmith.driver import consumers, notes
from bondsmith.driver.basis import ENVIRONMENT
from bondsmith.driver.effects import Changes
from bondsmith.driver.state import Attempt, Lane, Stage, scope_of
from bondsmith.facts.scope import Commits
from bondsmith.flow.actions import INTEGRATE
from bondsmith.flow.schema import Step
from bondsmith.flow.withheld import adds_withheld


def opened(changes: Changes, blank: Lane, heads: Heads, bases: Heads) -> Lane:
    records = changes.state.records
    commits = {
        repo: Commits(base=bases[repo], head=head, start=head, records=records.get(repo, {}))
        for repo, head in heads.items()
    }
    return blank.but(commits=commits, lineage=changes.next_number())


def open_lane(changes: Changes, blank: Lane, heads: Heads, bases: Heads) -> None:
    lane = consumers.with_integrated(changes.state, opened(changes, blank, heads, bases))
    changes.put(lane.but(starts={changes.state.step_of(lane).name: heads}))


def go_on(changes: Changes, lane: Lane) -> None:
    """Leaves a Step that passed or was skipped."""
    steps = changes.state.steps_of(lane)
    if lane.out_of_turn and lane.out_of_turn.last == steps[lane.index].name:
        end_out_of_turn(changes, lane)
        return
    if lane.index + 1 == len(steps) or (lane.upstream and steps[lane.index].action == INTEGRATE):
        finish(changes, lane)
        return
    moved = any(commits.head != commits.start for commits in lane.commits.values())
    starts = lane.starts | ({steps[lane.index + 1].name: lane.heads} if moved else {})
    changes.put(_with_kept_work(changes, _at(lane.but(starts=starts), steps, lane.index + 1, lane.heads)))


def _with_kept_work(changes: Changes, lane: Lane) -> Lane:
    """Gives the implementer's Step its work back. Its Worker runs at once only if no test has changed."""
    if not (kept := lane.kept_work) or kept.implementer != changes.state.step_of(lane).name:
        return lane
    lane = lane.moved(kept.work).but(kept_work=None, lineage=changes.next_number())
    if scope_of(changes.state, lane).kind != "refactor":  # the doctest of a new function is only in this commit
        lane = lane.but(commits={repo: each.but(frozen=each.head) for repo, each in lane.commits.items()})
    if kept.has_new_tests:
        return lane.but(free_failure=kept.failed_step).with_attempt(skip_work=True, on_failure="retry_free")
    return lane.but(failed_attempt=kept.failed_attempt).with_attempt(tests_stand=True)


def go_on_with_attempt(changes: Changes, lane: Lane) -> Lane:
    """Goes on with the same attempt. Work that had ended stands, but a merge is redone: the branch may have moved."""
    stage = Stage.GROUPS if lane.stage is Stage.POST else lane.stage
    if lane.attempt.onto:
        lane, stage = lane.but(attempt=Attempt()), Stage.WORK
    if lane.attempt.taken:  # the user may have added commits
        lane = lane.with_attempt(taken=None, candidate={})
    if stage is not Stage.WHEN:
        changes.emit({"type": "step_started", **changes.state.place_of(lane), "resumed": True})
    return lane.running(stage)


def with_found(changes: Changes, lane: Lane, found: Heads) -> Lane:
    """Takes up the commits that a lane's clones have gained: by hand, or from a Worker that was cut off."""
    if (moved := lane.moved(found)).heads == lane.heads:
        return lane
    changes.emit({"type": "commits_adopted", **changes.state.place_of(lane), "heads": moved.heads})
    return moved.with_attempt(began=lane.attempt.began or lane.heads)


def hold(changes: Changes, lane: Lane, cause: Cause, reason: str) -> None:
    """Holds a Step so that `resume` begins a new attempt at it."""
    changes.rest(lane.but(stage=Stage.WHEN, attempt=Attempt()), "held", cause, reason)


def finish(changes: Changes, lane: Lane) -> None:
    changes.drop(lane)
    if lane.task:
        changes.emit({"type": "task_finished", "phase": lane.phase, "task": lane.task, "heads": lane.heads})
        notes.task_ended(changes, lane.task)
    if lane.task and not lane.upstream:
        changes.update(done_tasks=(*changes.state.done_tasks, lane.task))
    if not lane.task:
        changes.update(records={repo: commits.records for repo, commits in lane.commits.items()})
        _keep_numbers(changes, lane.phase, lane)


def drop_task(changes: Changes, lane: Lane) -> None:
    changes.emit({"type": "task_dropped", "phase": lane.phase, "task": lane.task, "left": lane.heads})
    changes.drop(lane)
    _keep_numbers(changes, f"{lane.phase}/{lane.task}", lane)


def set_aside(changes: Changes) -> None:
    """Closes the open Phase unfinished. It has no Task open, and starts afresh when its turn comes again."""
    state = changes.state
    changes.emit({"type": "phase_set_aside", "phase": state.phase})
    if own := state.lanes.get(""):
        changes.drop(own)
        _keep_numbers(changes, state.phase, own)
    changes.update(passed={key: each for key, each in state.passed.items() if each.phase != state.phase})


def _keep_numbers(changes: Changes, key: str, lane: Lane) -> None:
    """Keeps a lane's attempt numbers, so that a later attempt gets a folder of its own."""
    changes.update(rounds=changes.state.rounds | {key: lane.attempt_numbers})


def in_turn(lane: Lane) -> Lane | None:
    """Returns the lane whose place this one has taken, with what has happened to it meanwhile."""
    if not (lane.out_of_turn and (back := lane.out_of_turn.back_to)):
        return None
    numbers = lane.attempt_numbers if lane.phase == back.phase else back.attempt_numbers
    back = back.but(attempt_numbers=numbers, lineage=lane.lineage, passed=lane.passed, documents=lane.documents)
    if lane.heads != back.heads:  # they are not the work of the Step that it is at
        commits = {repo: each.but(head=lane.heads[repo], start=lane.heads[repo]) for repo, each in back.commits.items()}
        back = back.but(commits=commits, starts=dict.fromkeys(back.starts, lane.heads))
    return back.but(proven=lane.proven, behind=lane.behind)


def end_out_of_turn(changes: Changes, lane: Lane) -> None:
    back = in_turn(lane)
    if not back or back.phase != lane.phase:
        _keep_numbers(changes, lane.phase, lane)
    if back:
        changes.put(back)
    else:
        changes.drop(lane)


def with_gates_outdated(lane: Lane, reason: str) -> Lane:
    """Marks each Step that a Task has passed on the word of Gates, so that it is judged again."""
    passed = {
        name: each.but(outdated=reason) if ENVIRONMENT in each.inputs else each for name, each in lane.passed.items()
    }
    return lane.but(passed=passed)


def forget(changes: Changes, lane: Lane, steps: set[str]) -> Lane:
    """Drops what the verdicts of these Steps rested on, since they no longer stand."""
    if lane.task:
        return lane.but(passed={name: each for name, each in lane.passed.items() if name not in steps})
    keys = {f"{lane.phase}/{name}" for name in steps}
    changes.update(passed={key: each for key, each in changes.state.passed.items() if key not in keys})
    return lane


def go_back(changes: Changes, lane: Lane, index: int, rewind: Heads | None = None) -> Lane:
    """Returns the lane at an earlier Step, or at a new attempt of this one. It keeps its commits, or `rewind`s."""
    steps = changes.state.steps_of(lane)
    if index != lane.index or rewind:
        changes.emit(_went_back(changes, lane, steps[index], rewound=rewind is not None))
    if rewind and not (lane.kept_work and index > index_of(steps, lane.kept_work.tester, index)):
        lane = lane.but(kept_work=None)
    if rewind and rewind != lane.heads:
        lane = _rewound(changes, lane, rewind, steps[index:])
    return _back_at(changes, lane.but(reviewed={}) if index != lane.index or rewind else lane, index)


def leave_later_steps(changes: Changes, lane: Lane) -> Lane:
    """Says that the Steps after this one are to run again, where a Task has come back to it out of turn."""
    changes.emit(_went_back(changes, lane, changes.state.step_of(lane), rewound=False))
    return lane.but(starts=lane.starts | {changes.state.step_of(lane).name: lane.heads}, reviewed={})


def review_again(changes: Changes, lane: Lane, index: int) -> Lane:
    """Returns the lane at its review, with the commits of the fix that it has just passed."""
    steps = changes.state.steps_of(lane)
    kept = {step.name: lane.attempt_numbers.get(step.name, 0) for step in steps[index : lane.index + 1]}
    changes.emit(_went_back(changes, lane, steps[index], rewound=False, kept=kept))
    lane = lane.but(
        commits={repo: each.but(frozen=each.head) for repo, each in lane.commits.items()},
        starts=lane.starts | {steps[index].name: lane.heads},
        reviewed=start_of(lane, steps, index),
        fixes=lane.fixes + 1,
        questions={},
    )
    return _back_at(changes, lane, index)


def _went_back(
    changes: Changes, lane: Lane, to: Step, *, rewound: bool, kept: dict[str, int] | None = None
) -> WentBack:
    place = changes.state.place_of(lane)
    until = lane.out_of_turn.last if lane.out_of_turn else ""
    return WentBack(
        type="went_back", **place, to=to.name, left=lane.heads, rewound=rewound, until=until, kept=kept or {}
    )


def _rewound(changes: Changes, lane: Lane, heads: Heads, undone: tuple[Step, ...]) -> Lane:
    """Takes back commits, and with them whatever was proven of them."""
    if not lane.task:
        left = [
            lane.heads,
            changes.state.heads,
            *(lane.starts[step.name] for step in undone if step.name in lane.starts),
        ]
        gone = {(repo, head) for each in left for repo, head in each.items()} - set(heads.items())
        changes.update(
            proven={repo: each for repo, each in changes.state.proven.items() if (repo, each.head) not in gone}
        )
    if any(step.record for step in undone):
        lane = lane.but(commits={repo: each.but(frozen="") for repo, each in lane.commits.items()})
    if lane.withholding and any(map(adds_withheld, undone)):  # so they are added again
        commits = {repo: each.but(withheld=None) for repo, each in lane.commits.items()}
        lane = lane.but(commits=commits, withholding=lane.withholding.but(added=False))
    return lane.moved(heads).but(lineage=changes.next_number(), proven={})


def _back_at(changes: Changes, lane: Lane, index: int) -> Lane:
    steps = changes.state.steps_of(lane)
    start, later = start_of(lane, steps, index), steps[index:]
    undone, unstarted = {step.record for step in later}, {step.name for step in later[1:]}
    commits = {
        repo: each.but(records={name: commit for name, commit in each.records.items() if name not in undone})
        for repo, each in lane.commits.items()
    }
    starts = {name: heads for name, heads in lane.starts.items() if name not in unstarted}
    starts[steps[index].name] = start
    if not lane.out_of_turn:  # there, the Step stays out of date until it passes
        lane = forget(changes, lane, {step.name for step in later})
    return _at(lane.but(commits=commits, starts=starts, free_failure=""), steps, index, start)


def start_of(lane: Lane, steps: tuple[Step, ...], index: int) -> Heads:
    """Returns the commits at which a Step began. For a Step that the lane never ran, that is where the lane opened."""
    begun = (lane.starts[step.name] for step in reversed(steps[: index + 1]) if step.name in lane.starts)
    return next(begun, None) or next(iter(lane.starts.values()))


def _at(lane: Lane, steps: tuple[Step, ...], index: int, start: Heads) -> Lane:
    commits = {repo: each.but(start=start[repo]) for repo, each in lane.commits.items()}
    lane = lane.spending_on(steps[index].name, after=steps[lane.index].name)
    return lane.running(Stage.WHEN).but(index=index, commits=commits, attempt=Attempt())


def index_of(steps: tuple[Step, ...], name: str | None, otherwise: int) -> int:
    return next((index for index, step in enumerate(steps) if step.name == name), otherwise)


def rebased(lane: Lane, onto: str) -> Lane:
    """Moves a Task's base, so that its next Worker merges that in."""
    commits = {repo: each.but(base=onto, merged=True) for repo, each in lane.commits.items()}
    return lane.but(commits=commits, behind=False)


def catch_up(changes: Changes, lane: Lane, heads: Heads) -> Lane:
    """Moves a lane that has no work of its own to where the Feature's branch is now."""
    heads, lane = {repo: heads[repo] for repo in lane.commits}, lane.but(behind=False)
    if heads == lane.heads:
        return lane
    commits = {
        repo: each.but(head=heads[repo], start=heads[repo], base=heads[repo] if lane.task else each.base)
        for repo, each in lane.commits.items()
    }
    lane = lane.but(commits=commits, starts=dict.fromkeys(lane.starts, heads), lineage=changes.next_number())
    return consumers.with_integrated(changes.state, lane)
