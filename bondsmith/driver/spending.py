"""Counts what Workers spend, and says when no more may start."""

from bondsmith.base.events import Cause
from bondsmith.config.budget import Budget, Spent
from bondsmith.driver.effects import Changes
from bondsmith.driver.messages import Spending
from bondsmith.driver.state import Lane, Stage, State


def count(changes: Changes, lane: Lane, total: Spent) -> Lane:
    """Counts what is new in the total of the lane's attempt, which may be reported any number of times."""
    new = total - lane.attempt.counted
    changes.update(spent=changes.state.spent + new)
    return lane.but(spent=lane.spent + new).with_attempt(counted=lane.attempt.counted + new)


def note(changes: Changes, message: Spending) -> None:
    for lane in changes.state.lanes.values():
        is_at_work = lane.stage is Stage.WORK and changes.state.attempt_of(lane) == message.attempt
        if is_at_work and message.total - lane.attempt.counted != Spent():
            changes.put(count(changes, lane, message.total))


def left(state: State, lane: Lane) -> Budget:
    step_budget = state.step_of(lane).budget.over(state.step_budget)
    return state.limit.less(state.spent).within(step_budget.less(lane.spent))


def over_budget(state: State, lane: Lane) -> tuple[Cause, str] | None:
    """Returns the cause and the reason of a hold, if the Feature's or the Step's budget is used up."""
    if used := state.limit.used_up_by(state.spent):
        return "feature_budget", f"the Feature's budget is used up: {used}"
    if used := state.step_of(lane).budget.over(state.step_budget).used_up_by(lane.spent):
        return "step_budget", f"the Step's budget is used up: {used}"
    return None


def without_price(state: State, lane: Lane) -> tuple[Cause, str] | None:
    """Returns the cause and the reason of a hold, if a session has shown that the user's dollars cannot be counted."""
    if not (state.unpriced and state.needs_prices(state.step_of(lane))):
        return None
    fix = "add a [prices.MODEL] table to the home's config.toml and resume, or set a budget in tokens"
    return "no_price", f"the budget in dollars cannot be kept, since {state.unpriced} has no price: {fix}"
