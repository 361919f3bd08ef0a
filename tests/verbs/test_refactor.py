"""`behaviour_kept`, and where it applies."""

import pytest

from bondsmith.driver.messages import Sync
from tests.support.driver import WORKER, World, each_task, step, task
from tests.support.facts import FILE, ended, run, verdict

HEAD = run("test_old", "test_new")
RED = run("test_old", "failed test_new")


@pytest.mark.parametrize(
    "cause, allowed, holds, offered",
    [
        ("missing_name", (), True, ()),
        ("behaviour", (), False, ()),
        ("behaviour", ("test_new",), False, ()),
        ("other_form", (), False, (f"{FILE}::test_new",)),
        ("other_form", ("test_new",), True, ()),
    ],
)
def test_a_failure_on_the_old_code_is_judged_by_its_cause(cause, allowed, holds, offered):
    judged = verdict("behaviour_kept", head=HEAD, red=RED, cause=cause, allowed=allowed)
    assert (judged.holds, judged.allow) == (holds, offered) and "test_new" in judged.found


def test_a_file_that_does_not_compile_against_the_old_code_can_be_allowed():
    given = {"head": HEAD, "red": run(f"broken {FILE}"), "cause": "other_form"}
    assert verdict("behaviour_kept", **given).allow == (FILE,)
    assert verdict("behaviour_kept", allowed=(FILE,), **given).holds


def test_a_flaky_test_or_one_that_still_fails_shows_no_change():
    red = run("test_old", "failed test_flaky", "failed test_new")
    head = run("test_old", "test_flaky", "failed test_new")
    assert verdict("behaviour_kept", head=head, red=red, cause="behaviour").holds


def test_a_run_with_no_results_is_no_pass():
    judged = verdict("behaviour_kept", head=HEAD, red=ended("timeout"), cause="behaviour")
    assert not judged.holds and "a timeout" in judged.found


def test_an_empty_change_is_no_refactor():
    assert verdict("behaviour_kept", head=HEAD, red=HEAD, files=()).found == "nothing changed"


def judged_by(world):
    return [each.condition for each in world.judgements[-1].verdicts]


@pytest.mark.parametrize("kind, more", [("behaviour", []), ("refactor", ["behaviour_kept"])])
def test_a_flow_that_does_not_name_it_checks_a_refactor_all_the_same(kind, more):
    world = World(each_task(step("do", "tests_kept", "canary_fails", worker=WORKER)), tasks=[task("t1", kind=kind)])
    world.start()
    assert judged_by(world) == ["tests_kept", "canary_fails", *more]


def test_the_merge_of_a_moved_base_is_not_held_for_the_features_own_behaviour():
    world = World(each_task(step("merge", "tests_kept", action="integrate")))
    world.send(Sync({"shop": "tip"}))
    world.run()
    assert judged_by(world) == ["tests_kept"]
