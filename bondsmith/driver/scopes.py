"""What a lane's conditions are about, at the Stage that it is in."""

from bondsmith.driver.state import Lane, Stage, State
from bondsmith.proof.scope import Commits, Scope


def scope_of(state: State, lane: Lane) -> Scope:
    steps, task = state.steps_of(lane), state.task_of(lane)
    ended = lane.stage in (Stage.GROUPS, Stage.POST)
    record = steps[lane.index].record if ended else None

    def judged(repo: str, commits: Commits) -> Commits:
        head = lane.candidate.get(repo, commits.head) if ended else commits.head
        records = commits.records | ({record: head} if record else {})
        return commits.but(head=head, records=records, fork=state.bases[repo])

    inherited = [name for records in state.records.values() for name in records]
    expected = [*inherited, *(step.record for step in steps[: lane.index + ended] if step.record)]
    return Scope.model_construct(
        feature=state.name,
        repos=state.plan.repos,
        commits={repo: judged(repo, commits) for repo, commits in lane.commits.items()},
        task=task,
        kind=task.kind if task else state.plan.kind,
        allowed=tuple(dict.fromkeys((*(task.may_change_tests if task else ()), *state.allowed))),
        expected_records=tuple(dict.fromkeys(expected)),
        decisions=state.decisions,
    )
