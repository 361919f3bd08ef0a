"""Going back to the tester. The tests are weak while the document `weak` has text."""

import pytest

from bondsmith.driver.effects import Launch, TakeTests
from bondsmith.driver.messages import Stop, TookTests, Worked
from tests.support.driver import WORKER, World, each_task, step

WEAK = {"when": "non_empty: weak", "post": ["gt: 0,1"]}


def launches(effect):
    return isinstance(effect, Launch)


def back_at_red(attempts=3, between=()):
    """Returns a world in which red has made c1 and green c2, and the tester's second session."""
    world = World(
        each_task(
            step("red", "committed", "non_empty: red", worker=WORKER, record="red_sha", attempts=2),
            *between,
            step("green", "committed", worker=WORKER),
            step("prove", "non_empty: prove", WEAK, attempts=attempts, retry_from="green", retry_tests_from="red"),
        )
    )
    return world, world.start(lambda effect: launches(effect) and len(world.launched) == 3)


def judged(world):
    return [(name, heads["shop"]) for name, heads in world.told("step_advanced", "step", "heads")]


def test_the_tester_works_on_the_code_and_is_judged_without_it_and_no_implementer_runs_again():
    world, red = back_at_red(between=[step("lint")])
    assert (red.lane.heads, red.lane.kept_work.failed_attempt) == ({"shop": "c2"}, "work/t1/prove/1")
    world.failing = {"weak"}
    world.run()
    assert (world.state.status, world.launched) == ("done", ["red", "green", "red"])
    without, whole = "tests of c3", "all of c3"
    assert judged(world)[3:] == [("red", without), ("lint", without), ("green", whole), ("prove", whole)]
    assert world.judgements[-1].scope.commits["shop"].records == {"red_sha": without}


def test_better_tests_that_fail_call_the_implementer_to_its_kept_work_and_cost_no_attempt():
    world, red = back_at_red(attempts=2)
    world.failing = {"weak", "prove"}
    world.answer(red)
    green = world.run(launches)
    assert (green.lane.heads, green.lane.failed_attempt) == ({"shop": "all of c3"}, "work/t1/prove/2")
    world.run()
    assert (world.state.status, world.launched) == ("held", ["red", "green", "red", "green"])


def test_a_tester_that_changes_nothing_calls_the_implementer_with_the_same_failure():
    world, red = back_at_red()
    world.answer(red, Worked(red.lane.heads))
    green = world.run(launches)
    assert (green.lane.heads, green.lane.failed_attempt) == ({"shop": "c2"}, "work/t1/prove/1")
    assert green.lane.attempt.tests_stand


def test_tests_that_stay_weak_hold_the_step_that_found_it():
    world, _ = back_at_red()
    world.run()
    assert (world.told("step_held"), world.launched) == (["prove"], ["red", "green", "red", "red"])


def test_a_failed_attempt_of_the_tester_goes_on_from_its_own_commits():
    world, red = back_at_red()
    world.failing = {"red"}
    world.answer(red)
    again = world.run(launches)
    assert (again.lane.heads, again.lane.kept_work) == ({"shop": "c3"}, red.lane.kept_work)


def test_tests_that_cannot_be_told_from_the_code_go_back_to_the_tester():
    world, _ = back_at_red()
    world.answer(world.run(lambda effect: isinstance(effect, TakeTests)), TookTests(problem="a.rs cannot be read"))
    assert world.run(launches).lane.failed_attempt == "work/t1/red/2"
    assert world.told("step_failed", "reason")[-1] == "a.rs cannot be read"


@pytest.mark.parametrize("answered", [False, True])
def test_commits_by_hand_after_a_stop_are_taken_too(answered):
    world, _ = back_at_red()
    world.failing = {"weak"}
    taking = world.run(lambda effect: isinstance(effect, TakeTests))
    if answered:
        world.answer(taking)
    world.send(Stop("asked"))
    world.resume(found={"t1": {"shop": "mine"}})
    assert judged(world)[2:] == [("red", "tests of mine"), ("green", "all of mine"), ("prove", "all of mine")]


def test_from_the_testers_step_starts_afresh():
    world, _ = back_at_red()
    world.send(Stop("asked"))
    world.pending.clear()
    red = world.resume(launches, from_step="red")
    assert (red.lane.heads, red.lane.kept_work) == ({"shop": "c0"}, None)
