"""Acts on a Step's verdicts. `_advance` is the only way past a Step that applies, and the only way to the branch."""

from collections.abc import Sequence

from bondsmith.base.events import Cause, Heads
from bondsmith.base.names import BRANCH_PHASE
from bondsmith.base.text import counted
from bondsmith.driver import basis, consumers, coverage, lanes, tester, withheld
from bondsmith.driver.effects import Changes, Judgement
from bondsmith.driver.spending import over_budget
from bondsmith.driver.state import Attempt, Lane, Stage, State, scope_of
from bondsmith.facts.needs import Facts
from bondsmith.facts.scope import Scope
from bondsmith.flow.actions import ACTIONS, COMMIT_DOCUMENTS, INTEGRATE
from bondsmith.flow.proof_conditions import among, lacking, proof_conditions
from bondsmith.flow.reviews import review_of
from bondsmith.flow.schema import Step
from bondsmith.verbs.outcome import outcome_of
from bondsmith.verbs.verdict import Verdict

MAX_FOUND_LENGTH = 2000


def refuse(changes: Changes, lane: Lane, verdicts: Sequence[Verdict], cause: Cause, reason: str) -> None:
    """Holds a Step before any work."""
    changes.rest(_record(changes, lane, verdicts), "held", cause, reason)


def conclude(changes: Changes, lane: Lane, verdicts: Sequence[Verdict], facts: Facts) -> None:
    step, failing = changes.state.step_of(lane), [verdict for verdict in verdicts if not verdict.holds]
    lane = _record(changes, lane, verdicts)
    if not failing and not lane.attempt.problem:
        scope = scope_of(changes.state, lane)
        _advance(changes, _with_basis(changes, lane, scope, verdicts, facts), step, scope, verdicts)
    elif not lane.attempt.problem and all(verdict.waits for verdict in failing):
        changes.rest(lane, "waiting", "decision", "the user's decision")
    else:
        _fail(changes, lane.but(failed_attempt=changes.state.attempt_of(lane)), step, failing)


def fail_early(changes: Changes, lane: Lane, verdicts: Sequence[Verdict], not_reached: tuple[str, ...]) -> None:
    """Fails an attempt on some of its Postconditions."""
    lane = _record(changes, lane, verdicts, not_reached).but(failed_attempt=changes.state.attempt_of(lane))
    failing = [verdict for verdict in verdicts if not verdict.holds]
    _fail(changes, lane, changes.state.step_of(lane), failing, not_reached)


def _record(changes: Changes, lane: Lane, verdicts: Sequence[Verdict], not_reached: tuple[str, ...] = ()) -> Lane:
    state = changes.state
    problem = lane.attempt.problem or (
        lane.attempt.worker_ending if not all(verdict.holds for verdict in verdicts) else ""
    )
    attempt, scope = state.attempt_of(lane), scope_of(state, lane)
    if unjudged := withheld.not_yet_judged(state, lane, verdicts):
        verdicts = [verdict for verdict in verdicts if verdict not in unjudged]
        not_reached += tuple(verdict.condition for verdict in unjudged)
    changes.judgements.append(Judgement(attempt, scope, tuple(verdicts), problem, not_reached))
    for index, verdict in enumerate(verdicts):
        changes.emit(
            {
                "type": "postcondition_checked" if lane.stage is Stage.POST else "precondition_checked",
                **state.place_of(lane),
                "index": index,
                "condition": verdict.condition,
                "holds": verdict.holds,
                "required": verdict.required[:MAX_FOUND_LENGTH],
                "found": verdict.found[:MAX_FOUND_LENGTH],
            }
        )
    if not_reached:
        changes.emit({"type": "postconditions_not_reached", **state.place_of(lane), "conditions": list(not_reached)})
    settled = {key: question for key, question in lane.questions.items() if not question.open}
    asked = {question.id: question for verdict in verdicts for question in verdict.questions}
    return lane.but(questions=settled | asked, allowed_seen=len(state.allowed))


def _with_basis(changes: Changes, lane: Lane, scope: Scope, verdicts: Sequence[Verdict], facts: Facts) -> Lane:
    """Notes what a Step that passes rests on. What an action writes is the Driver's own doing, and outdates nothing."""
    state, step = changes.state, changes.state.step_of(lane)
    if lane.phase == BRANCH_PHASE:
        if lane.out_of_turn and (key := lane.out_of_turn.judges) in state.passed:
            inputs = basis.basis_of(state, lane, scope, verdicts, facts).inputs
            changes.update(passed=state.passed | {key: state.passed[key].but(inputs=inputs, outdated="")})
        return lane
    passed = dict(lane.passed if lane.task else state.passed)
    if step.action and not lane.attempt.about:
        for key, earlier in passed.items():
            others = (name for name in earlier.inputs if not basis.is_read_from(name, ACTIONS[step.action].writes))
            passed[key] = earlier.but(inputs={name: earlier.inputs[name] for name in others})
    new = basis.basis_of(state, lane, scope, verdicts, facts)
    if lane.task:
        if (shared := basis.beyond_the_task(lane, new, scope, verdicts, facts)).inputs:
            # Earlier Tasks may have been judged on other text, or by conditions that do not apply to this one.
            before = state.passed.get(shared.key, shared)
            conditions = tuple(dict.fromkeys((*before.of_tasks, *shared.of_tasks)))
            shared = before.but(inputs=shared.inputs | before.inputs, of_tasks=conditions)
            changes.update(passed=state.passed | {shared.key: shared})
        return lane.but(passed=passed | {step.name: new})
    passed[new.key] = new
    changes.update(passed={key: each for key, each in passed.items() if each.inputs or each.outdated})
    return lane


def _advance(changes: Changes, lane: Lane, step: Step, scope: Scope, verdicts: Sequence[Verdict]) -> None:
    is_new_work = not lane.attempt.about
    if step.action == INTEGRATE and is_new_work:
        lane = lane.moved(lane.attempt.candidate).but(lineage=changes.next_number(), behind=False, proven={})
    lane = tester.passed(changes, lane)
    if step.record and is_new_work:
        commits = {
            repo: each.but(records=each.records | {step.record: each.head}) for repo, each in lane.commits.items()
        }
        lane = lane.but(commits=commits)
    heads = {repo: commits.head for repo, commits in (lane.attempt.about or lane.commits).items()}
    changes.emit({"type": "step_advanced", **changes.state.place_of(lane), "heads": heads})
    if lane.phase == BRANCH_PHASE:
        changes.update(proofs=changes.state.proofs + 1)
    if is_new_work or (lane.out_of_turn and lane.out_of_turn.step and not lane.out_of_turn.judges):
        if step.action == INTEGRATE or not lane.task:
            # With a consumer, the libraries' commits have passed too, which the user may have made by hand.
            _move_branch(changes, lane, lane.heads if lane.out_of_turn and lane.out_of_turn.consumer else heads)
        if lane.upstream and step.action == INTEGRATE and not lane.automatic:
            _say_how_to_push(changes, lane)
        lane = _note_proof(changes, lane, scope, among(verdict.condition for verdict in verdicts))
        changes.state = consumers.noted(changes.state, lane, scope, verdicts)
    failures = {name: count for name, count in lane.failures.items() if name != step.name}
    early = {name: heads for name, heads in lane.failed_early.items() if name != step.name}
    lane = lane.but(failures=failures, failed_early=early, failed_attempt="" if step.prompted else lane.failed_attempt)
    if lane.free_failure == step.name:
        lane = lane.but(free_failure="")
    if _has_more_to_prove(changes.state, lane):
        changes.put(lane.running(Stage.WHEN).but(attempt=Attempt()))
    elif (review := _review_due(changes.state, lane)) is None:
        lanes.go_on(changes, lane)
    else:
        _say_review_is_due(changes, lane, review)
        changes.put(lanes.review_again(changes, lane, review))


def _has_more_to_prove(state: State, lane: Lane) -> bool:
    """Whether a proof of one repo leaves commits by hand in another, which would go with the lane."""
    turn = lane.out_of_turn
    return bool(lane.phase == BRANCH_PHASE and turn and not (turn.back_to or turn.judges) and lane.heads != state.heads)


def skip(changes: Changes, lane: Lane, reason: str) -> None:
    """Leaves a Step that does not apply. What a failed fix has left behind is proven and reviewed all the same."""
    steps = changes.state.steps_of(lane)
    changes.emit({"type": "step_skipped", **changes.state.place_of(lane), "reason": reason})
    lane = lanes.forget(changes, lane, {steps[lane.index].name})
    if (review := _review_due(changes.state, lane)) is None:
        lanes.go_on(changes, lane)
        return
    _say_review_is_due(changes, lane, review)
    index = max((earlier for earlier in range(review) if steps[earlier].retry_from), default=review)
    lane = lane.but(starts=lane.starts | {steps[index].name: lane.heads})
    changes.put(lanes.go_back(changes, lane, index).with_attempt(skip_work=index != review))


def _review_due(state: State, lane: Lane) -> int | None:
    """Returns the review that has to run again, if the lane's Step is a fix that has changed what it saw."""
    if lane.out_of_turn or all(commits.head == commits.start for commits in lane.commits.values()):
        return None
    return review_of(state.steps_of(lane), lane.index)


def _say_review_is_due(changes: Changes, lane: Lane, review: int) -> None:
    steps = changes.state.steps_of(lane)
    reason = f"{steps[lane.index].name} has changed the code, so it is reviewed again"
    changes.outdated(lane.phase, f"{lane.task or lane.phase}/{steps[review].name}", reason)


def _move_branch(changes: Changes, lane: Lane, moved: Heads) -> None:
    heads = changes.state.heads | moved
    if lane.upstream:
        changes.update(bases=changes.state.bases | dict.fromkeys(lane.commits, lane.upstream))
        for other in changes.state.lanes.values():
            if not other.task:
                changes.put(lanes.catch_up(changes, other, heads))
            elif not other.upstream and other.commits.keys() == moved.keys():
                changes.put(other.but(behind=True))
    if heads != changes.state.heads:
        changes.update(heads=heads)
        changes.emit({"type": "branch_moved", "heads": heads})


def _say_how_to_push(changes: Changes, lane: Lane) -> None:
    """Tells the user that what `sync` merged is not on the remote, where the chain has pushed for the last time."""
    state = changes.state
    pushing = [
        phase
        for phase in state.plan.flow.phases
        if any(step.action and ACTIONS[step.action].pushes for step in phase.all_steps)
    ]
    in_chain = [phase.name for phase in pushing if not phase.repeat]
    if in_chain and all(name in state.finished for name in in_chain):
        again = next((phase.name for phase in pushing if phase.repeat), "")
        how = f"`bondsmith run {again} {state.name}` pushes it" if again else "fetch the branch, and push it yourself"
        changes.emit({"type": "said", **state.place_of(lane), "text": f"the merge is not on the remote yet: {how}"})


def _note_proof(changes: Changes, lane: Lane, scope: Scope, checked: tuple[str, ...]) -> Lane:
    """Notes how far the branch is proven, after a Step that leaves nothing of the Flow's proof unchecked."""
    state = changes.state
    merges = state.step_of(lane).action == INTEGRATE
    if merges and not lane.upstream and all(each.head == each.base for each in scope.commits.values()):
        return lane
    if merges:  # what it did not check, an earlier Step has on the same commits
        checked = among((*checked, *proof_conditions(state.steps_of(lane)[: lane.index + 1])))
    elif lane.phase != BRANCH_PHASE and (lane.task or not checked or lacking(coverage.wanted(state, lane), checked)):
        return lane
    on_branch = merges or not lane.task
    proven = dict(state.proven if on_branch else lane.proven)
    for repo, commits in scope.commits.items():
        proven.pop(repo, None)
        if now := coverage.extended(state, lane, repo, commits, checked):
            proven[repo] = now
    if on_branch:
        changes.update(proven=proven)
    return lane if on_branch else lane.but(proven=proven)


def _fail(
    changes: Changes, lane: Lane, step: Step, failing: Sequence[Verdict], not_reached: Sequence[str] = ()
) -> None:
    attempt, over = lane.attempt, over_budget(changes.state, lane)
    # Its Workers have mended all that they were told. To fail early may not cost them the chance to mend the rest.
    is_owed_another = attempt.judging == "the_rest" and lane.has_only_failed_early(step.name)
    tests_at_fault = any(verdict.fault == "tests" for verdict in failing)
    # The implementer has not seen the tests by which its kept work fails.
    is_first_look = lane.free_failure == step.name and not (tests_at_fault or withheld.revealed_to(lane, step))
    if is_first_look and attempt.is_early:
        lane = lane.but(failed_early=lane.failed_early | {step.name: lane.failed_early.get(step.name, ())[:-1]})
    is_free = attempt.on_failure == "retry_free" or attempt.about or is_first_look
    failures = lane.failures.get(step.name, 0) + (0 if is_free else 1)
    lane = lane.but(failures=lane.failures | {step.name: failures})
    if attempt.onto and attempt.candidate != lane.heads:
        lane = lanes.rebased(lane, attempt.onto)
    reason = attempt.problem or f"failed: {outcome_of(failing)['sentence']}"
    reason = f"{attempt.worker_ending}; {reason}" if attempt.worker_ending else reason
    cause: Cause = "work" if attempt.problem or attempt.worker_ending else "postcondition"
    if attempt.gave_up:
        changes.rest(lane, "held", "gave_up", f"the Worker gave up: {attempt.problem}")
    elif any(verdict.fault == "environment" for verdict in failing):
        changes.rest(lane, "held", "could_not_check", f"could not check, so another attempt would not help ({reason})")
    elif attempt.about:
        _fail_out_of_turn(changes, lane, step, reason, tests_at_fault=tests_at_fault)
    elif lane.automatic and attempt.candidate == {repo: changes.state.heads[repo] for repo in lane.commits}:
        base = changes.state.plan.repos[next(iter(lane.commits))].base_branch
        fix = f"push {base}, or allow what is meant, then resume"
        changes.rest(lane, "held", "outdated", f"the branch has commits of {base} that the remote lacks: {fix}")
    elif attempt.on_failure == "hold_for_budget":
        cause, reason = over or ("feature_budget", "the Feature's budget is used up: its Worker was stopped")
        changes.rest(lane, "held", cause, reason)
    elif attempt.on_failure != "hold" and (failures < step.attempts or is_owed_another or is_first_look):
        reason += f" ({counted(len(not_reached), 'Postcondition')} not reached)" if not_reached else ""
        changes.emit({"type": "step_failed", **changes.state.place_of(lane), "reason": reason, "cause": cause})
        _retry(changes, lane, step, tests_at_fault=tests_at_fault)
    elif over:
        changes.rest(lane, "held", over[0], f"{reason}; {over[1]}")
    else:
        changes.rest(lane, "held", cause, reason)


def _fail_out_of_turn(changes: Changes, lane: Lane, step: Step, reason: str, *, tests_at_fault: bool) -> None:
    """Has the work done again that no longer passes. Only once for each command: two Steps may undo each other."""
    state, turn = changes.state, lane.out_of_turn
    key, why = f"{lane.phase}/{lane.task}/{step.name}", turn.reason if turn else ""
    if key in state.reopened or not (step.all_workers or step.retry_from or step.action == COMMIT_DOCUMENTS):
        if turn and turn.consumer:
            why += consumers.how_to_adapt(state, turn.consumer)
        changes.rest(lane, "held", "outdated", why + _how_to_drop(state, lane))
        return
    changes.update(reopened=state.reopened | {key: 1})
    changes.emit({"type": "step_failed", **state.place_of(lane), "reason": f"{why}; {reason}", "cause": "outdated"})
    if lane.task:  # the Task goes on from here, so what it did later is done again
        judged = {repo: commits.head for repo, commits in lane.attempt.about.items()}
        lane = lane.but(out_of_turn=None)
        if step.edits and step.record and not step.retry_from:  # later Steps compare their commits with this one
            changes.put(lanes.go_back(changes, lane, lane.index, judged))
            return
        lane = lanes.leave_later_steps(changes, lane)
    _retry(changes, lane, step, tests_at_fault=tests_at_fault and bool(lane.task))


def _how_to_drop(state: State, lane: Lane) -> str:
    if lane.task or lane.heads == state.heads:
        return ""
    step = state.step_of(lanes.in_turn(lane) or lane).name
    return f". To drop what was committed by hand: `bondsmith resume {state.name} --from {step}`"


def _retry(changes: Changes, lane: Lane, step: Step, *, tests_at_fault: bool) -> None:
    steps = changes.state.steps_of(lane)
    has_tester = tests_at_fault and step.retry_tests_from in lane.attempt_numbers
    to_tester = withheld.revealed_to(lane, step) or (step.retry_tests_from if has_tester else None)
    if withheld.revealed_to(lane, step):
        text = f"the withheld tests are now revealed, so {to_tester} checks them and withholds new ones"
        changes.emit({"type": "said", **changes.state.place_of(lane), "text": text})
    index = lanes.index_of(steps, to_tester or step.retry_from, lane.index)
    lane = lane.but(retries=lane.retries | {steps[index].name: lane.retries.get(steps[index].name, 0) + 1})
    changes.put(tester.send_back(changes, lane, index) if to_tester else lanes.go_back(changes, lane, index))
