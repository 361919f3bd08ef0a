"""Merges a base branch that has moved into the Feature's branch, and from there into the Tasks that are open."""

from bondsmith.base.events import Heads
from bondsmith.driver import consumers, lanes
from bondsmith.driver.coverage import OLD_BASE, OLD_HEAD
from bondsmith.driver.effects import CatchUp, Changes
from bondsmith.driver.messages import BaseMoved, CaughtUp
from bondsmith.driver.state import Lane, scope_of
from bondsmith.facts.scope import Commits
from bondsmith.flow.actions import ACTIONS, INTEGRATE

MAX_SYNCS = 3  # that actions may ask for, after one command of the user's


def open_lanes(changes: Changes, tips: Heads, *, automatic: bool = False) -> None:
    """Opens a Task for each base branch that has moved. It begins at the Step that merges."""
    phase, index = changes.state.plan.merge_step()
    for repo, tip in tips.items():
        changes.update(syncs=changes.state.syncs + 1)
        task, heads = f"sync.{changes.state.syncs}", changes.state.heads
        blank = Lane(phase=phase.name, part="steps", task=task, index=index, commits={}, upstream=tip)
        changes.emit({"type": "sync_started", "task": task, "repo": repo, "tip": tip})
        lanes.open_lane(changes, blank.but(automatic=automatic), {repo: heads[repo]}, heads)
        lane = changes.state.lanes[task]
        records = lane.commits[repo].records | {OLD_HEAD: heads[repo], OLD_BASE: changes.state.bases[repo]}
        changes.put(lane.but(commits={repo: lane.commits[repo].but(records=records)}))


def base_moved(changes: Changes, lane: Lane, moved: BaseMoved) -> None:
    """Proves the branch on the base that an action found on the remote, and then has the action run again."""
    key = f"sync of {moved.repo}"
    times, name = changes.state.reopened.get(key, 0), changes.state.name
    if lane.task or lane.heads != changes.state.heads:
        fix = f"bring the base branch and the remote's into line, then `bondsmith resume {name}`"
        lanes.hold(changes, lane, "outdated", f"{moved.reason}, and not all of this is on the Feature's branch: {fix}")
    elif times >= MAX_SYNCS:
        fix = f"`bondsmith resume {name}` tries again"
        lanes.hold(changes, lane, "outdated", f"{moved.reason}, after it was merged in {times} times: {fix}")
    else:
        changes.update(reopened=changes.state.reopened | {key: times + 1})
        changes.outdated(lane.phase, "The branch", f"{moved.reason}, so it is proven on {moved.tip[:10]}")
        steps, index = changes.state.steps_of(lane), lane.index
        while index and (action := steps[index - 1].action) and ACTIONS[action].pushes:
            index -= 1  # what was pushed, and what CI said of it, is about the old commits
        changes.put(lanes.go_back(changes, lane, index))
        open_lanes(changes, {moved.repo: moved.tip}, automatic=True)


def catch_up(changes: Changes, lane: Lane) -> None:
    """Starts to merge the Feature's branch into a Task's commits, so that it is judged with what `sync` has brought."""
    ((repo, commits),) = lane.commits.items()
    named = {*commits.records.values(), *(heads[repo] for heads in (*lane.starts.values(), lane.reviewed) if heads)}
    named |= {each for basis in lane.passed.values() for each in (basis.commits[repo].head, basis.commits[repo].start)}
    # Where a Worker has merged before, the commits before its merge would only meet that conflict again.
    earlier = () if commits.merged else tuple(sorted((named | {commits.frozen}) - {"", commits.head}))
    lane = lane.but(token=changes.next_number())
    changes.put(lane)
    changes.effects.append(CatchUp(lane.token, lane, scope_of(changes.state, lane), changes.state.heads[repo], earlier))


def caught_up(changes: Changes, lane: Lane, result: CaughtUp) -> None:
    lane = consumers.with_integrated(changes.state, lane.but(behind=False), onto_branch=True)
    if not result.merges:
        _after_conflict(changes, lane, result)
        return
    ((repo, own),) = lane.commits.items()
    merges = result.merges

    def moved(commits: Commits) -> Commits:
        if commits.head not in merges:
            return commits
        records = {name: merges.get(commit, commit) for name, commit in commits.records.items()}
        start, frozen = (merges.get(commit, commit) for commit in (commits.start, commits.frozen))
        return commits.but(base=result.onto, head=merges[commits.head], start=start, records=records, frozen=frozen)

    def moved_heads(heads: Heads) -> Heads:
        return {name: merges.get(head, head) for name, head in heads.items()}

    lane = lane.but(
        commits={repo: moved(own)},
        starts={name: moved_heads(heads) for name, heads in lane.starts.items()},
        reviewed=moved_heads(lane.reviewed),
        passed={name: each.but(commits={repo: moved(each.commits[repo])}) for name, each in lane.passed.items()},
        lineage=changes.next_number(),
    )
    changes.put(lanes.with_gates_outdated(lane.with_attempt(began={}), "the base branch was merged in"))


def _after_conflict(changes: Changes, lane: Lane, result: CaughtUp) -> None:
    """Has the Worker that resolves conflicts make the merge. A Task that has not got so far begins on the new base."""
    steps = changes.state.steps_of(lane)
    editing = [index for index, step in enumerate(steps[: lane.index + 1]) if step.edits] or [lane.index]
    merger = next((step.retry_from for step in steps if step.action == INTEGRATE), None)
    index, by_hand = lanes.index_of(steps, merger, editing[-1]), lane.attempt.on_failure == "hold"
    conflict = f"its commits conflict with the base branch in {', '.join(result.conflicts[:10])}"
    if index > lane.index:
        changes.outdated(lane.phase, f"Task {lane.task}", f"{conflict}, so it begins again on that")
        lane = lanes.go_back(changes, lane, 0, lanes.start_of(lane, steps, 0))
        changes.put(lanes.catch_up(changes, lane, changes.state.heads))
        return
    changes.outdated(lane.phase, f"Task {lane.task}", f"{conflict}, so {steps[index].name} makes the merge")
    lane = lanes.go_back(changes, lanes.rebased(lane, result.onto), index)
    changes.put(lane.with_attempt(skip_work=True, on_failure="hold") if by_hand else lane)
