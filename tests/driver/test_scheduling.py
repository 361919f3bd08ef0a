import pytest

from bondsmith.base.errors import BadInput
from bondsmith.driver.effects import Launch, Merge
from bondsmith.driver.messages import Limits, Start, Sync, Worked
from tests.support.driver import WORKER, World, each_task, flow_of, step, task

BUILD = each_task(step("green", worker=WORKER), step("integrate", action="integrate", attempts=2, retry_from="green"))


def once(name, **more):
    return {"name": name, "steps": [step(name)], **more}


def merges(effect):
    return isinstance(effect, Merge)


def test_a_task_starts_from_the_integrated_work_of_those_it_needs():
    world = World(BUILD, tasks=[task("b", "a"), task("a")])
    second = world.start(lambda effect: isinstance(effect, Launch) and effect.lane.task == "b")
    assert second.scope.commits["shop"].base == world.state.heads["shop"] == "c2"


def test_a_held_task_stops_only_those_that_need_it():
    phase = each_task(step("check", {"when": "task_kind: refactor", "post": "non_empty: x"}))
    world = World(phase, tasks=[task("bad", kind="refactor"), task("after", "bad"), task("free")])
    world.failing = {"x"}
    world.start()
    assert (world.state.status, world.state.done_tasks, list(world.state.lanes)) == ("held", ("free",), ["bad"])


def test_no_more_tasks_are_open_than_the_width():
    world = World(BUILD, tasks=[task(f"t{number}") for number in range(30)])
    widths = []
    world.start(lambda effect: widths.append(len(world.state.lanes)), limits=Limits(width=3))
    assert (max(widths), world.state.status) == (3, "done")


def test_one_merge_at_a_time_per_repo():
    world = World(BUILD, repos=("shop", "blog"), tasks=[task("a"), task("b"), task("c", repo="blog")])
    world.start(merges)
    assert [effect.lane.task for effect in world.pending] == ["a", "c"]
    assert world.state.lanes["b"].waits_for == "its turn in the merge queue"
    world.answer(world.pending[0], Worked({"shop": "first"}))
    assert world.run(lambda effect: effect.lane.task == "b").lane.attempt.onto == "first"


def test_after_a_conflict_the_base_moves_and_a_worker_merges():
    world = World(BUILD, tasks=[task("a"), task("b")])
    merge = world.start(lambda effect: merges(effect) and effect.lane.task == "b")
    branch = world.state.heads
    world.answer(merge, Worked(problem="the merge conflicts in cart.py"))
    commits = world.pending[0].scope.commits["shop"]
    assert (commits.base, commits.merged, world.state.heads) == (branch["shop"], True, branch)
    assert world.told("postcondition_checked", "found")[-1] == "missing: the merge conflicts in cart.py"


def test_a_conflict_resolved_by_hand_is_proven_again():
    world = World(
        each_task(
            step("green", worker=WORKER), step("prove"), step("integrate", action="integrate", retry_from="green")
        )
    )
    world.answer(world.start(merges), Worked(problem="conflict"))
    world.resume(found={"t1": {"shop": "mine"}})
    assert world.told("step_advanced") == ["green", "prove", "green", "prove", "integrate"]
    assert world.launched == ["green"]


def test_between_phases_it_waits_for_the_user_unless_told_to_go_through():
    world = World(once("a"), once("b"), once("c"), once("again", repeat=True))
    world.start()
    assert (world.state.status, world.state.next_phase) == ("ready", "b")
    with pytest.raises(BadInput, match="'b' comes first"):
        world.send(Start("c"))
    assert world.send(Start("a")).events == []
    world.start(through=True)
    assert (world.state.status, world.told("phase_finished", "phase")) == ("done", ["a", "b", "c"])


def test_a_phase_that_repeats_keeps_its_earlier_tasks_and_attempts():
    world = World(BUILD | {"repeat": True, "before": [step("read")], "after": [step("push")]})
    for _ in range(2):
        world.start(phase="work")
    assert len(set(world.told("task_finished", "task"))) == 2
    assert [each for each in world.told("step_advanced", "step", "attempt") if each[0] == "push"] == [
        ("push", 1),
        ("push", 2),
    ]


def test_a_phase_that_repeats_sets_a_held_one_aside():
    world = World(once("merge"), once("revise", repeat=True))
    world.failing = {"merge"}
    world.start()
    world.start(phase="revise")
    assert (world.state.status, world.state.next_phase) == ("ready", "merge")
    world.start()
    assert world.told("step_held", "attempt") == [1, 2]


def test_sync_moves_the_base_only_when_the_merge_passes():
    world = World(BUILD)
    world.start()
    before, world.failing = world.state.heads, {"integrate"}
    world.send(Sync({"shop": "upstream"}))
    world.run()
    assert (world.state.status, world.state.bases, world.state.heads) == ("held", {"shop": "c0"}, before)
    world.failing = set()
    world.resume()
    assert (world.state.status, world.state.bases) == ("done", {"shop": "upstream"})


def test_a_task_held_at_its_baseline_takes_up_what_sync_brought():
    world = World(each_task(step("baseline"), *BUILD["steps"]))
    world.failing = {"baseline"}
    world.start()
    world.send(Sync({"shop": "upstream"}))
    world.run()
    assert world.resume(lambda effect: True).scope.commits["shop"].base == world.state.heads["shop"] != "c0"


def test_reload_keeps_what_is_done_and_runs_a_step_that_was_added():
    phase = each_task(step("a"), step("b", {"when": "task_kind: refactor", "post": "non_empty: x"}))
    world = World(phase, tasks=[task("done"), task("stuck", kind="refactor"), task("dropped", kind="refactor")])
    world.failing = {"x"}
    world.start()
    edited = world.state.plan.but(flow=flow_of(each_task(step("a"), step("new"))))
    world.events.clear()
    world.tasks = [task("stuck", kind="refactor"), task("added", "stuck")]
    world.resume(reloaded=edited)
    assert world.told("step_advanced", "task", "step") == [("stuck", "new"), ("added", "a"), ("added", "new")]
    assert (world.told("task_dropped", "task"), world.state.status) == (["dropped"], "done")
    assert list(world.state.plan.graphs["work"]) == ["done", "stuck", "added"]


def test_thousands_of_steps_that_need_no_fact_do_not_overflow_the_stack():
    world = World({"name": "p", "steps": [step(f"s{number}", "no_commit") for number in range(1500)]})
    world.start()
    assert world.state.status == "done"
