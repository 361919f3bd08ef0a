"""Failing early: what is run before a failure goes back to a Worker, and that nothing else rests on it."""

import pytest

from bondsmith.config.repo import RepoConfig
from bondsmith.driver.effects import Gather, Launch
from bondsmith.driver.messages import Stop, Worked
from bondsmith.facts.edits import EditedTests, Edits
from bondsmith.facts.runs import AddedGates, Baseline, ChangedTestsAlone, GateRunAndBaseline, RunAndBaseline
from tests.support.driver import WORKER, World, each_task, step
from tests.support.facts import GATES, ended, run, written

POST = ("non_empty: notes", "exit_zero: role:test", "gate_pool_pass")
OWN_FAILS = run("test_old", "failed test_new")


class Shop(World):
    """Has the Gates `test` and `lint`. The Worker's commits are c1, c2 and so on. `ran` lists each run once."""

    def __init__(self, *, alone=None, suite=(), lint=(), lint_seconds=1, attempts=3, **more):
        prove = step("judge", *POST, attempts=attempts, retry_from="write")
        super().__init__(each_task(step("first", "gate_pool_pass"), step("write", worker=WORKER), prove), **more)
        config = RepoConfig.model_validate({"gates": GATES | {"lint": {"run": "true"}}})
        repo = self.state.plan.repos["shop"].but(config=config)
        self.state = self.state.but(plan=self.state.plan.but(repos={"shop": repo}))
        self.alone, self.suite, self.lint, self.lint_seconds, self.ran = alone or {}, suite, lint, lint_seconds, {}

    def fact(self, need):
        match need:
            case AddedGates():
                return {}
            case EditedTests():
                return Edits((written("test_old"),), (written("test_old"), written("test_new")))
            case ChangedTestsAlone(new=commit):
                self.ran[f"alone {commit}"] = None
                return self.alone.get(commit, run("test_old", "test_new"))
            case GateRunAndBaseline(gate="lint", commit=commit):
                self.ran[f"lint {commit}"] = None
                return RunAndBaseline(run(code=int(commit in self.lint), tests=None, seconds=self.lint_seconds))
            case GateRunAndBaseline(commit=commit):
                self.ran[f"suite {commit}"] = None
                result = run("failed test_far" if commit in self.suite else "test_far", tree=commit, seconds=40)
                return RunAndBaseline(result, Baseline(run("test_far")))
        return super().fact(need)

    def runs_on(self, commit):
        return [name.split()[0] for name in self.ran if name.endswith(commit)]


def test_a_condition_that_runs_no_gate_fails_before_any_run():
    world = Shop()
    world.failing = {"notes"}
    world.start(until=lambda effect: isinstance(effect, Launch) and world.commits)
    assert world.runs_on("c1") == []
    assert world.told("postconditions_not_reached", "conditions") == [list(POST[1:])]
    assert [verdict.condition for verdict in world.judgements[-1].verdicts] == [POST[0]]


@pytest.mark.parametrize(
    ("facts", "failing", "not_reached"),
    [
        ({"lint": ["c1"]}, POST[2:], POST[1:2]),
        ({"alone": {"c1": OWN_FAILS}}, POST[1:], ()),
        ({"alone": {"c1": run("broken tests/test_a.py")}}, POST[1:], ()),
        ({"alone": {"c1": ended("timeout")}}, POST[1:], ()),
    ],
)
def test_a_cheap_gate_or_an_own_test_goes_back_without_the_suite_and_the_pass_needs_it(facts, failing, not_reached):
    world = Shop(**facts)
    world.start()
    first, last = (each for each in world.judgements if "/judge/" in each.attempt)
    assert tuple(verdict.condition for verdict in first.verdicts if not verdict.holds) == failing
    assert (first.not_reached, last.not_reached, len(last.verdicts)) == (not_reached, (), 3)
    assert (world.runs_on("c1"), world.runs_on("c2")) == (["alone", "lint"], ["alone", "lint", "suite"])
    assert (world.state.status, world.launched) == ("done", ["write", "write"])


@pytest.mark.parametrize(
    ("alone", "allowed"),
    [
        (None, ()),
        (run("failed test_old"), ()),  # it may need another file's tests to run first
        (run("failed test_flaky"), ()),
        (OWN_FAILS, ("test_new",)),
        (OWN_FAILS.but(unsteady=("tests/test_a.py::test_new",)), ()),
        (ended("no_program"), ()),
    ],
)
def test_other_failures_of_the_changed_files_are_left_to_the_suite(alone, allowed):
    world = Shop(alone={"c1": alone}, allowed=allowed)
    world.start()
    assert (world.state.status, world.launched) == ("done", ["write"])


@pytest.mark.parametrize(("seconds", "runs"), [(9, ["alone", "lint"]), (11, ["alone", "suite", "lint"])])
def test_a_gate_that_was_slow_runs_beside_the_suite(seconds, runs):
    world = Shop(lint=["c1"], lint_seconds=seconds)
    world.start()
    assert world.runs_on("c1") == runs


def test_a_test_that_fails_only_alone_passes_once_the_worker_leaves_the_commits_as_they_are():
    world = Shop(alone={"c1": OWN_FAILS}, attempts=9)
    world.answer(world.start(until=lambda effect: isinstance(effect, Launch) and world.commits), Worked({"shop": "c1"}))
    world.run()
    assert (world.state.status, world.launched) == ("done", ["write", "write"])


@pytest.mark.parametrize("attempts", [1, 2, 3])
def test_a_hold_rests_on_every_run_and_comes_after_as_many_attempts(attempts):
    commits = ["c1", "c2", "c3"]
    world = Shop(lint=commits, suite=commits, attempts=attempts)
    world.start()
    assert (world.lane.status, len(world.launched), world.judgements[-1].not_reached) == ("held", attempts, ())
    assert "test_far fails; and the Gate test fails" in world.lane.reason

    world.resume(no_worker=True)
    assert (world.lane.status, len(world.launched), world.judgements[-1].not_reached) == ("held", attempts, ())


@pytest.mark.parametrize(("suite", "status"), [(["c1", "c2"], "done"), (["c1", "c2", "c3", "c4"], "held")])
def test_a_worker_that_mends_all_it_was_told_hears_of_the_rest_before_a_hold(suite, status):
    world = Shop(lint=["c1"], suite=suite, attempts=2)
    world.start()
    assert (world.state.status, len(world.launched)) == (status, 3)


def test_a_stop_between_the_rounds_passes_nothing():
    world = Shop(suite=["c1"])
    world.start(until=lambda effect: isinstance(effect, Gather) and effect.lane.attempt.judging == "quick_runs")
    world.send(Stop("stopped"))
    world.resume()
    assert world.told("step_failed") == ["judge"] and "suite" in world.runs_on("c1")
