"""When something that a verdict rested on changes, that is judged again or reopened, and nothing else is."""

import json

import pytest

from bondsmith.config.budget import Spent
from bondsmith.config.repo import RepoConfig
from bondsmith.driver import coverage
from bondsmith.driver.effects import CatchUp, Launch
from bondsmith.driver.messages import CaughtUp, Decide, Sync, Worked
from tests.support.driver import WORKER, World, each_task, flow_of, step, task
from tests.support.reviews import finding, report, unit, units

PLAN = {"name": "plan", "steps": [step("plan", "non_empty: spec", "committed", worker=WORKER, read_only=True)]}
BUILD = each_task(
    step("baseline", "gate_pool_pass"),
    step("red", "committed", "exit_zero: gate:lint", worker=WORKER, record="red_sha"),
    step("green", "committed", worker=WORKER),
    step("prove", "gate_pool_pass", retry_from="green"),
    step("wait"),
    step("integrate", "gate_pool_pass", action="integrate", retry_from="green"),
)
SHIP = {"name": "ship", "steps": [step("ship", action="ship")]}


def launches(index):
    return lambda effect: isinstance(effect, Launch) and effect.lane.index == index


def held_late(*phases, **more):
    """Returns a World whose Task is proven and then held, with nothing told or launched as yet."""
    world = World(*phases or [BUILD], **more)
    world.failing = {"wait"}
    world.start(through=True)
    return afresh(world)


def finished(*phases, **more):
    world = World(*phases, **more)
    world.start(through=True)
    assert world.state.status == "done"
    return afresh(world)


def afresh(world):
    world.failing, world.events, world.launched = set(), [], []
    return world


def said(world):
    return [f"{subject}: {reason}" for subject, reason in world.told("outdated", "subject", "reason")]


def with_gate(world, run):
    repos = world.state.plan.repos
    config = RepoConfig.model_validate({"gates": {"lint": {"run": run}}})
    return world.state.plan.but(repos={name: repo.but(config=config) for name, repo in repos.items()})


def test_where_nothing_changes_nothing_is_judged_twice():
    world = World(PLAN, BUILD, SHIP)
    for _ in range(4):
        world.start()
        world.resume()
    assert (world.state.status, world.launched, said(world)) == ("done", ["plan", "red", "green"], [])
    assert set(world.told("step_advanced", "attempt")) == {1}


def test_an_edited_document_has_its_step_judged_again_with_no_worker():
    world = held_late(PLAN, BUILD)
    world.texts["spec"] = "more text"
    world.resume()
    assert said(world) == ["plan/plan: spec has changed, so it is judged again"]
    assert (world.told("step_advanced"), world.launched) == (["plan", "wait", "integrate"], [])
    assert world.told("postcondition_checked", "condition")[:2] == ["non_empty: spec", "committed"]


def test_a_step_that_no_longer_passes_is_done_again_and_tasks_wait_for_it():
    world = held_late(PLAN, BUILD)
    world.texts["spec"] = " "
    world.resume()
    assert (world.state.status, world.launched, world.told("step_advanced")) == ("held", ["plan"], [])
    assert world.state.lanes["t1"].reason == "plan/plan, which is out of date"
    world.texts["spec"] = "mended"
    world.resume()
    assert (world.state.status, world.launched) == ("done", ["plan", "plan"])


def test_a_document_that_changes_during_a_run_is_noticed_before_the_next_step():
    world = World(PLAN, BUILD, SHIP)
    world.start(launches(2), through=True)
    world.texts["spec"] = " "
    world.run()
    assert (world.state.status, world.told("step_advanced")) == ("held", ["plan", "baseline", "red", "green"])


def test_a_later_worker_that_spoils_a_document_cannot_loop_with_the_earlier_one():
    spoil = {"worker": WORKER, "read_only": True, "writes": ["spec"]}
    later = [step("a", **spoil), step("b"), step("c", **spoil), step("d")]
    world = World(PLAN, {"name": "later", "steps": later})

    def write(effect):
        if isinstance(effect, Launch):
            world.texts["spec"] = "text" if effect.lane.phase == "plan" else " "

    world.start(write, through=True)
    assert (world.launched, world.lane.cause) == (["plan", "a", "plan", "c"], "outdated")


def test_a_step_that_is_done_again_has_what_is_left_of_its_own_budget():
    paid = {"worker": WORKER, "read_only": True, "writes": ["spec"], "budget": {"usd": 1}}
    world = World({"name": "plan", "steps": [step("a", "non_empty: spec", **paid), step("b", **paid), step("c")]})
    world.answer(world.start(launches(0)), Worked(spent=Spent(usd=0.25)))
    spoiling, world.texts["spec"] = world.run(launches(1)), " "
    world.answer(spoiling, Worked(spent=Spent(usd=0.5)))
    assert world.run(launches(0)).budget.usd == 0.75


def test_what_an_action_writes_outdates_nothing():
    world = World({"name": "p", "steps": [step("a", "non_empty: issue.md"), step("b", action="read_issue"), step("c")]})
    world.start(lambda effect: effect.lane.index == 1)
    world.texts["issue.md"] = "from the forge"
    world.run()
    assert (world.state.status, said(world)) == ("done", [])


def test_an_edited_document_of_a_finished_feature_is_a_gap_in_its_proof_until_it_is_judged():
    world = finished(PLAN, BUILD)
    world.texts["spec"] = "more"
    assert coverage.gaps(world.state.but(documents=world.seen.documents[""])) == ["plan/plan: spec has changed"]
    world.resume()
    assert (world.state.status, coverage.gaps(world.state), world.launched) == ("done", [], [])


@pytest.mark.parametrize(
    ("kind", "edit", "why"),
    [
        ("behaviour", {"goal": "Do something else."}, "its goal has changed"),
        ("refactor", {"kind": "behaviour"}, "its kind has changed"),
        ("behaviour", {"covers": (1,)}, "its acceptance criteria have changed"),
    ],
)
def test_a_task_that_changes_after_red_goes_back_to_red(kind, edit, why):
    world = held_late(tasks=[task("t1", kind=kind)])
    world.tasks = [world.tasks[0].but(**edit)]
    world.criteria = {"t1": ("halves",)} if "covers" in edit else {}
    red = world.resume(launches(1))
    assert said(world) == [f"Task t1: {why}, so it goes back to red"]
    assert (red.lane.heads, red.scope.task, red.scope.commits["shop"].records) == ({"shop": "c0"}, world.tasks[0], {})
    world.run()
    assert (world.state.status, world.launched) == ("done", ["red", "green"])


@pytest.mark.parametrize("edit", [{"goal": "Do\n  it."}, {"title": "It"}, {"kind": "refactor"}])
def test_a_task_that_asks_for_nothing_new_keeps_its_work(edit):
    world = held_late()
    world.tasks = [world.tasks[0].but(**edit)]
    world.resume()
    assert (world.state.status, world.launched) == ("done", [])


def test_a_task_that_changes_after_it_is_done_is_done_anew_unless_it_is_put_back():
    world = finished(BUILD, tasks=[task("t1"), task("t2", "t1")])
    tasks, world.failing = world.tasks, {"wait"}
    world.tasks = [tasks[0].but(goal="More."), tasks[1]]
    world.resume()
    again = world.lane.task
    assert said(world) == [f"Task t1: its goal has changed since it was done, so Task {again} does what it now asks"]
    assert {key: each.goal for key, each in world.state.plan.graphs["work"].items()} == {
        "t1": "Do it.",
        "t2": "Do it.",
        again: "More.",
    }
    world.tasks = tasks
    world.resume()
    assert (world.state.status, world.told("task_dropped", "task"), world.launched) == (
        "done",
        [again],
        ["red", "green"],
    )


def test_a_task_added_to_a_finished_feature_is_done_and_later_phases_run_again():
    world = finished(BUILD, each_task(step("polish"), name="polish"), SHIP)
    world.tasks = [*world.tasks, task("t2", "t1")]
    world.start(phase="work")
    assert (world.state.status, world.state.next_phase) == ("ready", "polish")
    world.start(through=True)
    assert world.told("task_finished", "phase", "task") == [("work", "t2"), ("polish", "t2")]
    assert (world.state.status, world.told("step_advanced", "step", "attempt")[-1]) == ("done", ("ship", 2))


def test_a_task_added_before_ship_is_done_first():
    world = World(BUILD, SHIP)
    world.start()
    world.tasks = [*world.tasks, task("t2")]
    afresh(world).start(phase="ship")
    assert (world.state.status, world.told("step_advanced")[-2:]) == ("done", ["integrate", "ship"])


def test_a_task_that_is_dropped_and_comes_back_has_new_attempts():
    world = held_late(tasks=[task("t1"), task("t2")])
    tasks, world.tasks, world.failing = world.tasks, world.tasks[:1], {"wait"}
    world.resume()
    world.tasks = tasks
    assert world.resume(launches(1)).lane.attempt_numbers["red"] == 2


def test_another_environment_runs_only_gates_again_on_the_commits_that_they_judged():
    world = held_late()
    world.environment, before = "second", len(world.judgements)
    world.resume()
    assert said(world) == [
        f"t1/{name}: the Gates' environment has changed, so it is judged again" for name in ("baseline", "red", "prove")
    ]
    assert [each.scope.commits["shop"].head for each in world.judgements[before:][:3]] == ["c0", "c1", "c2"]
    assert (world.state.status, world.launched) == ("done", [])


@pytest.mark.parametrize(("broken", "launched", "start"), [("c2", ["green"], "c2"), ("c1", ["red", "green"], "c1")])
def test_a_worker_runs_again_only_for_a_gate_that_now_fails(broken, launched, start):
    world = held_late()
    world.environment, world.broken = "second", {broken}
    assert world.resume(lambda effect: isinstance(effect, Launch)).lane.heads == {"shop": start}
    world.run()
    assert (world.state.status, world.launched) == ("done", launched)


def test_a_finished_feature_stays_finished_in_another_environment():
    world = finished(BUILD, SHIP)
    world.environment, world.broken = "second", set(world.state.heads.values())
    world.resume()
    world.start()
    assert (world.state.status, world.events, coverage.gaps(world.state)) == ("done", [], [])


def test_gates_run_again_in_another_environment_before_anything_is_pushed():
    world = World(BUILD, SHIP)
    world.start()
    world.environment, world.broken = "second", set(world.state.heads.values())
    afresh(world).start()
    assert (world.told("step_held"), world.lane.reason) == (["prove.1"], "the Gates' environment has changed")
    world.environment = "first"
    world.resume()
    assert (world.state.status, world.told("step_advanced"), world.launched) == ("done", ["ship"], [])


def test_a_new_config_judges_open_tasks_and_the_branch_again():
    world = held_late()
    world.resume(reloaded=with_gate(world, "lint"))
    assert said(world)[-1] == "t1/prove: the config of shop has changed, so it is judged again"
    world.broken = set(world.state.heads.values())
    afresh(world).resume(reloaded=with_gate(world, "lint --strict"))
    assert (world.state.status, world.lane.reason) == ("held", "the config of shop has changed")
    world.resume(found={"": {"shop": "mended"}})
    assert (world.state.status, world.state.heads, world.launched) == ("done", {"shop": "mended"}, [])


def test_a_postcondition_that_the_flow_gains_is_judged_on_steps_that_had_passed():
    def flow(*more):
        first = {"name": "first", "steps": [step("a", "committed", *more, worker=WORKER)]}
        return first, each_task(step("b", "committed", *more, worker=WORKER), step("wait"))

    world = held_late(*flow())
    world.resume(reloaded=world.state.plan.but(flow=flow_of(*flow("non_empty: notes"))))
    assert said(world) == [f"{name}: the Flow asks more of it, so it is judged again" for name in ("first/a", "t1/b")]
    assert (world.state.status, world.launched) == ("done", [])


def synced(world):
    world.send(Sync({"shop": "upstream"}))
    world.run()
    return world.state.heads["shop"]


def test_sync_reaches_a_held_task_and_each_of_its_commits_with_no_worker():
    world = World(BUILD)
    world.broken = {"c2"}
    world.start()
    onto = synced(world)
    before = len(afresh(world).judgements)
    world.resume()
    scopes = [each.scope.commits["shop"] for each in world.judgements[before:]]
    assert [(each.base, each.head) for each in scopes[:3]] == [(onto, onto), (onto, f"c1+{onto}"), (onto, f"c2+{onto}")]
    assert (scopes[2].records, scopes[2].merged) == ({"red_sha": f"c1+{onto}"}, False)
    assert (world.state.status, world.launched) == ("done", [])


@pytest.mark.parametrize(("broken", "launched", "merging"), [("c2", "green", True), ("c1", "red", False)])
def test_a_held_task_that_conflicts_with_the_base_goes_to_a_worker(broken, launched, merging):
    world = World(BUILD)
    world.broken = {broken}
    world.start()
    onto = synced(world)
    afresh(world).answer(world.resume(lambda effect: isinstance(effect, CatchUp)), CaughtUp(onto, conflicts=("a.py",)))
    commits = world.run(lambda effect: isinstance(effect, Launch)).scope.commits["shop"]
    assert (world.launched, commits.base, commits.merged) == ([launched], onto, merging)
    assert "conflict with the base branch in a.py" in said(world)[0]


def test_a_sync_that_is_held_by_a_broken_base_gives_way_to_the_next():
    world = finished(BUILD)
    world.broken = {f"c{world.commits + 1}"}
    synced(world)
    assert world.state.status == "held"
    world.send(Sync({"shop": "mended"}))
    world.run()
    assert (world.state.status, world.state.bases) == ("done", {"shop": "mended"})


REVIEWED = each_task(
    step("green", "committed", worker=WORKER),
    step("prove", "gate_pool_pass", retry_from="green"),
    step("review", "no_commit", worker=WORKER, read_only=True, writes=["review.json"]),
    step("decide", "units_decided", when="has_findings"),
    step("fix", "gate_pool_pass", worker=WORKER, when="has_accepted", rounds=2),
    step("integrate", "gate_pool_pass", action="integrate"),
)


class Reviewed(World):
    """Its reviews each make so many Findings, in turn, and a rule accepts them."""

    def __init__(self, *findings):
        super().__init__(REVIEWED)
        self.findings, rules = list(findings), json.dumps([{"id": "all", "when": {}, "then": "accept"}])
        repos = {"shop": self.state.plan.repos["shop"].but(triage=rules)}
        self.state = self.state.but(plan=self.state.plan.but(repos=repos))

    def usual(self, effect):
        if not launches(2)(effect):
            return super().usual(effect)
        self.texts["review.json"] = report(*[finding()] * self.findings.pop(0))
        self.texts["units.json"] = units(unit("u1", "f1"))
        return Worked(effect.lane.heads)


def test_a_review_that_finds_nothing_runs_once():
    (world := Reviewed(0)).start()
    assert (world.state.status, world.launched) == ("done", ["green", "review"])


def test_what_a_fix_changes_is_reviewed():
    world = Reviewed(1, 0)
    second = world.start(lambda effect: launches(2)(effect) and effect.lane.fixes)
    assert (second.lane.reviewed, second.lane.heads) == ({"shop": "c1"}, {"shop": "c2"})
    assert world.state.outdated_documents(second.lane) == ("review.json",)
    world.run()
    assert (world.state.status, world.launched) == ("done", ["green", "review", "fix", "review"])
    assert said(world) == ["t1/review: fix has changed the code, so it is reviewed again"]


@pytest.mark.parametrize(("rejects", "more"), [(True, []), (False, ["fix", "review"])])
def test_rounds_of_fixes_end_in_a_hold_that_the_user_can_get_past(rejects, more):
    (world := Reviewed(1, 1, 1, 0)).start()
    assert (world.launched.count("fix"), world.lane.cause, world.state.heads) == (2, "rounds", {"shop": "c0"})
    assert "bondsmith decide f t1/u1 reject" in world.lane.reason
    if rejects:
        world.send(Decide("t1/u1", "reject"))
    afresh(world).resume()
    assert (world.state.status, world.launched) == ("done", more)


def test_what_a_failed_fix_left_is_proven_and_reviewed_though_its_finding_is_then_rejected():
    world = Reviewed(1, 0)
    world.broken = {"c2"}
    world.start()
    world.send(Decide("t1/u1", "reject"))
    world.broken = set()
    afresh(world).resume()
    assert world.told("step_advanced")[-3:] == ["prove", "review", "integrate"]


def test_a_later_worker_that_always_adds_a_task_ends_in_a_hold():
    world = World(BUILD, {"name": "more", "steps": [step("more", worker=WORKER, read_only=True)]})

    def add_one(effect):
        if isinstance(effect, Launch) and effect.lane.phase == "more":
            world.tasks = [*world.tasks, task(f"t{len(world.tasks) + 1}")]

    world.start(add_one, through=True)
    assert (world.state.status, world.launched.count("more")) == ("held", 4)
    world.resume()
    assert (world.state.status, world.told("task_finished", "task")[-1]) == ("done", "t5")


def test_a_step_that_is_done_again_leaves_the_later_steps_of_its_phase_passed():
    world = finished(
        {"name": "plan", "steps": [step("write", worker=WORKER), step("a", retry_from="write"), step("b")]}
    )
    world.texts["a"] = " "
    world.resume(lambda effect: isinstance(effect, Launch))
    world.texts["a"] = "mended"
    world.run()
    assert (world.told("step_advanced"), world.told("went_back", "to", "until")) == (["write", "a"], [("write", "a")])


def test_what_tasks_that_are_done_said_of_a_feature_s_document_is_judged_again_once():
    world = finished(each_task(step("a", "non_empty: design", worker=WORKER)), tasks=[task("t1"), task("t2")])
    world.texts["design"] = " "
    world.resume()
    assert (world.state.status, said(world)) == ("held", ["work/a: design has changed, so prove.1 judges it again"])
    world.texts["design"] = "mended"
    world.resume()
    assert (world.state.status, world.told("step_advanced"), world.launched) == ("done", ["prove.1"], [])
    assert coverage.gaps(world.state) == []
