"""Sends a lane back to the Step that wrote its tests, and keeps the work of the Steps since.

The tester works on top of that work, so it can read and run the code. Its tests are then laid over the commit at which
its Step last ended, which lacks the code, and the Step is judged on that. The Step that wrote the code then begins with
a merge of both, so nothing can conflict, and its Worker runs only if that fails. Where the tester has changed no test,
the fault may lie in the code after all, as with a function that nothing calls, so that Worker runs at once.
"""

from bondsmith.driver import lanes
from bondsmith.driver.effects import Changes
from bondsmith.driver.state import KeptWork, Lane, Stage, State


def send_back(changes: Changes, lane: Lane, index: int) -> Lane:
    """Returns the lane at the tester's Step. Commits that no later Step's Worker made are taken back."""
    steps = changes.state.steps_of(lane)
    ended = lanes.start_of(lane, steps, index + 1)
    since = [step for step in steps[index + 1 : lane.index + 1] if step.edits and step.name in lane.attempt_numbers]
    if not (since and steps[index].edits):
        return lanes.go_back(changes, lane, index, ended)
    kept = KeptWork(
        tester=steps[index].name,
        implementer=since[0].name,
        failed_step=steps[lane.index].name,
        failed_attempt=lane.failed_attempt,
        tests=ended,
        work=lane.heads,
    )
    return lanes.go_back(changes, lane, index).but(kept_work=kept, failed_attempt="")


def back_with(state: State, lane: Lane) -> KeptWork | None:
    """Returns the kept work, if the lane is at the tester's Step."""
    kept = lane.kept_work
    return kept if kept and kept.tester == state.step_of(lane).name and not lane.out_of_turn else None


def to_take(state: State, lane: Lane) -> KeptWork | None:
    """Returns the kept work, if the tester's tests have to be taken from it before they are judged."""
    is_due = lane.stage is Stage.POST and not (lane.attempt.taken or lane.attempt.problem)
    return back_with(state, lane) if is_due else None


def passed(changes: Changes, lane: Lane) -> Lane:
    """Moves a lane whose tester's Step has passed to the commits that it was judged on."""
    if not (lane.kept_work and (taken := lane.attempt.taken)):
        return lane
    kept = lane.kept_work.but(work=taken.work, has_new_tests=taken.has_new_tests)
    return lane.moved(lane.attempt.candidate).but(kept_work=kept, lineage=changes.next_number())
