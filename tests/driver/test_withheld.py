"""When withheld tests reach git, and when they count as revealed."""

import json
import os
from itertools import count
from random import Random

import pytest

from bondsmith.driver.effects import AddWithheld, Launch
from bondsmith.driver.messages import Resume, Start, Stop, Worked
from bondsmith.driver.state import State
from bondsmith.facts.withheld import LeftFiles
from tests.support.driver import WORKER, World, each_task, step
from tests.support.facts import GATES

HIDDEN = LeftFiles(tests=("tests/test_more.py",))


def launches(effect):
    return isinstance(effect, Launch)


def adds(effect):
    return isinstance(effect, AddWithheld)


def world_of(*post, left=HIDDEN, attempts=3, in_task=True):
    prove = {"attempts": attempts, "retry_from": "green", "retry_tests_from": "red"}
    steps = each_task(
        step("red", worker=WORKER, withholds=True, attempts=2),
        step("green", worker=WORKER),
        step("prove", "non_empty: prove", *post, "withheld_tests_pass", **prove),
        step("after"),
    )
    world = World(steps if in_task else steps | {"each": None}, gates=GATES)
    world.left = left
    return world


def found(world, condition="withheld_tests_pass"):
    return [text for each, text in world.told("postcondition_checked", "condition", "found") if each == condition]


@pytest.mark.parametrize(
    "left, head, said", [(HIDDEN, "c2+withheld", "1 withheld test passed"), (LeftFiles(), "c2", "none were withheld")]
)
def test_the_proof_is_about_the_commit_that_has_them(left, head, said):
    world = world_of(left=left)
    world.start()
    assert (world.told("step_advanced", "heads")[2], found(world)) == ({"shop": head}, [said])


def test_they_stay_out_of_git_while_the_proof_fails_for_another_reason():
    world = world_of()
    world.failing = {"prove"}
    assert world.start(adds) is None
    assert (world.state.status, world.launched, found(world)) == ("held", ["red", "green", "green", "green"], [])
    assert world.judgements[-1].not_reached == ("withheld_tests_pass",)
    world.failing = set()
    world.resume()
    assert found(world) == ["1 withheld test passed"]


def test_weak_tests_are_judged_with_the_withheld_ones_before_they_hold_the_step():
    world = world_of("gt: 0,1", attempts=2)
    assert world.start(adds).lane.attempt_numbers["prove"] == 2


@pytest.mark.parametrize("failing, broken", [(set(), {"c2+withheld"}), ({"prove"}, set())])
def test_any_failure_with_them_reveals_them_to_the_tester_who_gets_a_new_folder(failing, broken):
    world = world_of()
    first = world.start(adds)
    world.failing, world.broken = failing, broken
    red = world.run(launches)
    commits = red.scope.commits["shop"]
    assert (world.launched[-1], commits.head, commits.revealed) == ("red", "c2+withheld", HIDDEN.tests)
    assert red.lane.withholding.folder != first.lane.withholding.folder


def test_a_tester_that_withholds_no_new_ones_is_asked_once_more_and_the_revealed_ones_must_still_pass():
    world = world_of(attempts=2)
    world.broken = {"c2+withheld"}
    world.start(adds)
    for _ in range(2):
        red = world.run(launches)
        world.left = LeftFiles()
        world.answer(red, Worked(red.lane.heads))
        world.run(launches)
        world.left = HIDDEN
    world.run()
    assert (world.launched, len(found(world, "some_withheld"))) == (["red", "green", "red", "red", "green"], 1)
    assert found(world)[-1] == "none are still withheld, with 1 file of them revealed earlier"


@pytest.mark.parametrize(
    "step_name, said",
    [("prove", "1 withheld test passed"), ("green", "none are still withheld, with 1 file of them revealed earlier")],
)
def test_once_they_may_be_in_git_they_count_only_until_an_implementer_runs(step_name, said):
    world = world_of()
    world.start(adds)
    world.send(Stop("a crash"))
    world.resume(from_step=step_name)
    assert found(world) == [said]


def test_a_file_that_is_refused_goes_back_to_the_tester():
    world = world_of(left=LeftFiles(refused=("'a.py' is in the repo",)))
    world.start()
    assert (world.told("step_held"), world.launched) == (["red"], ["red", "red"])
    assert found(world, "withheld_only_adds")[-1] == "in $BONDSMITH_WITHHELD, 'a.py' is in the repo"


@pytest.mark.parametrize("in_task", [True, False])
def test_whatever_fails_or_is_resumed_each_run_ends_and_no_test_counts_that_an_implementer_could_read(in_task):
    weak = {"when": "non_empty: weak", "post": ["gt: 0,1"]}
    for random in map(Random, range(100 if os.environ.get("BONDSMITH_LONG") else 10)):
        world, in_git, read = world_of(weak, in_task=in_task), set(), set()
        world.send(Start(seen=world.seen))
        for turn in count():
            assert turn < 1000
            if random.random() < 0.03 and 0 < turn < 200:
                world.send(Stop("asked"))
                world.pending.clear()
            if not world.pending:
                if world.state.status == "done" or turn >= 200:
                    break
                saved = json.loads(world.state.model_dump_json())
                world.state = State.model_validate(saved | {"plan": world.state.plan})
                reached = [each.name for each in world.state.steps_of(world.lane)[: world.lane.index + 1]]
                world.send(Resume(from_step=random.choice(["", "", *reached]), seen=world.seen))
                continue
            effect = world.pending[0]
            if adds(effect):
                in_git.add(effect.lane.withholding.folder)
            elif launches(effect) and world.state.step_of(effect.lane).name == "green":
                read |= in_git
            world.failing = {name for name in ("red", "green", "prove", "after") if random.random() < 0.25}
            world.failing |= {"weak"} if random.random() < 0.7 else set()
            changes_nothing = launches(effect) and random.random() < 0.3
            judged = world.answer(effect, Worked(effect.lane.heads) if changes_nothing else None).judgements
            if any(verdict.notes for each in judged for verdict in each.verdicts):
                assert effect.lane.withholding.folder not in read
