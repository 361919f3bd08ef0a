import pytest

from bondsmith.base.errors import BadInput
from bondsmith.config.budget import DEFAULT_BUDGET, Budget, Spent
from bondsmith.driver.effects import Gather, Launch
from bondsmith.driver.messages import Allow, Drain, Failed, Gathered, Queued, Result, Resume, Spending, Stop, Worked
from bondsmith.driver.state import Stage
from bondsmith.facts.needs import Facts
from bondsmith.views.next_commands import next_command
from tests.support.driver import WORKER, World, each_task, step, task


def launches(effect):
    return isinstance(effect, Launch)


def red_green_prove(**prove):
    return each_task(
        step("red", worker=WORKER, record="red_sha"),
        step("green", worker=WORKER),
        step("prove", **{"attempts": 2, "retry_from": "green"} | prove),
        step("integrate", action="integrate"),
    )


def test_every_postcondition_is_checked_although_the_first_fails():
    world = World(each_task(step("a", "non_empty: x", "non_empty: y", "non_empty: z")))
    world.failing = {"x", "z"}
    world.start()
    assert world.told("postcondition_checked", "holds") == [False, True, False]
    assert world.state.status == "held"


def test_a_failure_goes_back_until_the_attempts_are_spent_and_the_branch_stays():
    world = World(red_green_prove())
    world.failing = {"prove"}
    world.start()
    assert world.launched == ["red", "green", "green"]
    assert world.told("step_held", "step", "attempt") == [("prove", 2)]
    assert world.state.heads == {"shop": "c0"}


def test_resume_judges_first_and_that_costs_no_attempt():
    world = World(red_green_prove(attempts=1))
    world.failing = {"prove"}
    world.start()
    again = world.resume(launches, note="Look at price.py")
    assert (again.lane.note, again.lane.failed_attempt) == ("Look at price.py", "work/t1/prove/2")
    world.failing = set()
    world.run()
    assert (world.state.status, world.launched) == ("done", ["red", "green", "green"])


def test_no_worker_judges_commits_by_hand_and_launches_nothing():
    world = World(each_task(step("green", worker=WORKER, attempts=3)))
    world.failing = {"green"}
    world.start()
    world.resume(no_worker=True)
    assert (world.state.status, len(world.launched)) == ("held", 3)
    world.failing = set()
    world.resume(no_worker=True, found={"t1": {"shop": "mine"}})
    assert (world.told("step_advanced", "heads"), len(world.launched)) == ([{"shop": "mine"}], 3)


def test_what_the_user_allows_is_judged_before_a_worker_is_paid():
    world = World(each_task(step("green", worker=WORKER)))
    world.failing = {"green"}
    world.start()
    world.send(Allow(("test_old",)))
    world.failing = set()
    assert world.resume(lambda effect: True).scope.allowed == ("test_old",)
    world.run()
    assert (world.state.status, world.launched) == ("done", ["green"])


def test_from_goes_back_to_where_the_step_began():
    world = World(red_green_prove(attempts=1))
    world.failing = {"prove"}
    world.start()
    lineage = world.lane.lineage
    red = world.resume(launches, from_step="red")
    assert (red.lane.heads, red.scope.commits["shop"].records) == ({"shop": "c0"}, {})
    assert red.lane.lineage != lineage
    assert world.told("went_back", "to", "left") == [("red", {"shop": "c2"})]


def test_from_names_the_nearest_step():
    world = World(red_green_prove(attempts=1))
    world.failing = {"prove"}
    world.start()
    with pytest.raises(BadInput, match="did you mean 'green'"):
        world.send(Resume(from_step="gren"))


@pytest.mark.parametrize(
    ("keys", "failing", "status", "launched"),
    [
        ({"when": "non_empty: x"}, set(), "done", 1),
        ({"when": "non_empty: x"}, {"x"}, "done", 0),
        ({"unless": "non_empty: x"}, set(), "done", 0),
        ({"unless": "non_empty: x"}, {"x"}, "done", 1),
        ({"when": "non_empty: repo:never-gathered"}, set(), "held", 0),
        ({"unless": "non_empty: repo:never-gathered"}, set(), "held", 0),
        ({"pre": "non_empty: x", "attempts": 3}, {"x"}, "held", 0),
    ],
)
def test_entry_conditions(keys, failing, status, launched):
    world = World(each_task(step("a", worker=WORKER, **keys)))
    world.failing = failing
    world.start()
    assert (world.state.status, len(world.launched)) == (status, launched)


def test_a_group_applies_only_when_its_condition_holds_and_holds_the_step_when_that_is_unknown():
    groups = [
        {"when": "task_kind: refactor", "post": "non_empty: x"},
        {"when": "non_empty: repo:unknown", "post": "non_empty: y"},
    ]
    world = World(each_task(step("a", "non_empty: z", *groups)))
    world.start()
    assert world.told("postcondition_checked", "condition", "holds") == [
        ("non_empty: z", True),
        ("non_empty: repo:unknown", False),
    ]


def test_a_skipped_step_records_nothing():
    world = World(each_task(step("a", when="task_kind: refactor", record="x"), step("b", "sha_recorded")))
    world.start()
    assert world.told("postcondition_checked", "found") == ["missing: no Step has recorded x"]


def test_a_worker_that_gives_up_holds_the_step_although_every_postcondition_holds():
    world = World(each_task(step("a", worker=WORKER, attempts=3)))
    world.answer(world.start(launches), Worked(problem="The spec contradicts itself.", gave_up=True))
    world.run()
    assert world.told("postcondition_checked", "holds") == [True]
    assert (world.lane.reason, world.launched) == ("the Worker gave up: The spec contradicts itself.", ["a"])


def test_a_read_only_step_is_judged_on_its_commits_and_then_drops_them():
    world = World(
        {
            "name": "p",
            "steps": [step("a", worker=WORKER, read_only=True), step("b", "no_commit", worker=WORKER, read_only=True)],
        }
    )
    world.start()
    assert (world.told("step_advanced"), world.told("step_held")) == (["a"], ["b"])
    assert world.state.heads == world.lane.heads == {"shop": "c0"}


def test_a_failed_environment_spends_no_attempt_and_ended_work_is_not_done_again():
    world = World(each_task(step("a", worker=WORKER)))
    world.answer(
        world.start(lambda effect: isinstance(effect, Gather)), Failed("interrupted", "error", "the disk is full")
    )
    assert world.state.status == "interrupted"
    world.resume()
    assert (world.launched, world.told("step_advanced", "attempt")) == (["a"], [1])


def test_a_result_that_arrives_after_stop_is_dropped():
    world = World(each_task(step("a")))
    gather = world.start(lambda effect: isinstance(effect, Gather))
    world.send(Stop("stopped"))
    world.send(Resume())
    before = world.state
    assert world.answer(gather).state is before
    world.answer(world.pending[0], Gathered(Facts({})))
    assert world.state.status == "held"


def test_draining_lets_the_step_end_and_starts_no_other():
    world = World(each_task(step("a", worker=WORKER), step("b", worker=WORKER)), tasks=[task("t1"), task("t2", "t1")])
    world.start(launches)
    world.send(Drain())
    world.run()
    assert (world.told("step_advanced"), world.launched, world.state.status) == (["a"], ["a"], "interrupted")
    world.resume()
    assert world.state.status == "done"


@pytest.mark.parametrize(("budget", "spent"), [(Budget(usd=1), Spent(usd=1.5)), (Budget(tokens=10), Spent(tokens=10))])
def test_past_the_budget_the_work_is_kept_and_a_larger_one_goes_on(budget, spent):
    world = World(each_task(step("a", worker=WORKER), step("b", worker=WORKER)), budget=budget)
    world.answer(world.start(launches), Worked({"shop": "paid"}, spent))
    world.run()
    assert (world.lane.status, world.lane.stage, world.lane.heads) == ("held", Stage.WORK, {"shop": "paid"})
    world.resume()
    assert world.launched == ["a"]
    second = world.resume(launches, budget=Budget(usd=2, tokens=30))
    assert second.budget == Budget(usd=2, tokens=30).less(spent)


def test_a_step_s_budget_counts_all_of_its_attempts():
    world = World(each_task(step("a", worker=WORKER, attempts=9, budget={"usd": 1})))
    world.failing = {"a"}
    launch = world.start(launches)
    while launch:
        world.answer(launch, Worked(spent=Spent(usd=0.6)))
        launch = world.run(launches)
    assert (world.launched, world.lane.reason) == (["a", "a"], "the Step's budget is used up: $1.2000 of $1 is spent")


def test_a_step_s_budget_counts_the_attempts_that_a_later_step_sends_back_until_it_is_resumed():
    first, second = (step(name, worker=WORKER, budget={"usd": 1}) for name in "ab")
    world = World(each_task(first, second, step("c", attempts=9, retry_from="a")))
    world.failing, left = {"c"}, []
    launch = world.start(launches)
    while launch:
        left.append(launch.budget.usd)
        world.answer(launch, Worked(spent=Spent(usd=0.5 if len(left) % 2 else 0.25)))
        launch = world.run(launches)
    assert (world.launched, left, world.lane.cause) == (["a", "b", "a", "b"], [1, 1, 0.5, 0.75], "step_budget")
    world.answer(again := world.resume(launches), Worked())
    assert (again.budget.usd, world.run(launches).budget.usd) == (1, 1)


@pytest.mark.parametrize(
    ("spent", "options"),
    [
        (Spent(usd=DEFAULT_BUDGET.usd), "--budget 400.00 --budget-tokens 500000000"),
        (Spent(tokens=DEFAULT_BUDGET.tokens), "--budget-tokens 1000000000"),
    ],
)
def test_a_feature_with_no_budget_of_its_own_has_the_default(spent, options):
    world = World(each_task(step("a", worker=WORKER), step("b", worker=WORKER)))
    first = world.start(launches)
    world.answer(first, Worked(spent=spent))
    world.run()
    assert (first.budget, world.launched, world.lane.cause) == (DEFAULT_BUDGET, ["a"], "feature_budget")
    assert next_command(world.state) == f"bondsmith resume f {options}"


def test_what_an_attempt_spent_before_it_was_cut_off_counts_once():
    world = World(each_task(step("a", worker=WORKER)), budget=Budget(usd=10))
    first, attempt = world.start(launches), world.state.attempt_of(world.lane)
    world.send(Spending(attempt, Spent(usd=3)))
    world.answer(first, Failed("interrupted", "error", "still down"))
    second = world.resume(launches)
    world.send(Stop("stop"))
    assert not world.send(Spending(attempt, Spent(usd=5))).effects
    assert (second.budget.usd, world.state.spent.usd, world.state.status) == (7, 5, "interrupted")
    world.pending.clear()
    world.answer(world.resume(launches), Worked(spent=Spent(usd=6)))
    assert world.state.spent.usd == 6


@pytest.mark.parametrize(
    ("budget", "cause"), [(Budget(usd=1), "no_price"), (Budget(usd=1, tokens=99), None), (Budget(), None)]
)
def test_only_a_budget_in_dollars_alone_needs_a_price(budget, cause):
    world = World(each_task(step("a", worker=WORKER), step("b", worker=WORKER)), budget=budget)
    world.answer(world.start(launches), Worked(spent=Spent(tokens=5), unpriced="the model m"))
    world.run(launches)
    assert world.lane.cause == cause
    if cause:
        assert next_command(world.state) == "bondsmith resume f --budget-tokens 500000000"
        world.resume(budget=Budget(tokens=500_000_000))
    assert world.launched == ["a", "b"]


def test_an_interactive_step_waits_for_a_terminal():
    world = World({"name": "p", "steps": [step("talk", worker=WORKER | {"interactive": True})]})
    world.start()
    world.resume()
    assert (world.state.status, world.launched) == ("waiting", [])
    world.resume(attended=True)
    assert world.state.status == "done"


def test_a_worker_that_a_budget_stopped_is_not_launched_again():
    world = World(each_task(step("a", worker=WORKER, attempts=3)), budget=Budget(usd=1))
    world.failing = {"a"}
    world.answer(world.start(launches), Worked(spent=Spent(usd=0.4), over_budget=True))
    world.run()
    assert world.launched == ["a"] and "budget is used up" in world.lane.reason


def test_draining_does_not_wait_for_a_worker_that_is_only_queued():
    world = World(each_task(step("a", worker=WORKER)))
    world.send(Result(world.start(launches).token, Queued("the end of a usage window")))
    world.send(Drain())
    assert world.state.status == "interrupted"


def test_commits_by_hand_after_the_proof_are_proven_too():
    phase = red_green_prove()
    world = World(phase | {"steps": [*phase["steps"][:3], step("decide"), phase["steps"][3]]})
    world.failing = {"decide"}
    world.start()
    world.failing = {"prove"}
    world.resume(found={"t1": {"shop": "mine"}}, no_worker=True)
    assert (world.told("step_held"), world.state.heads) == (["decide", "prove"], {"shop": "c0"})
