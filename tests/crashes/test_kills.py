"""SIGKILL for the supervisor."""

import random
import time

import pytest

from bondsmith.base.locks import holding
from tests.crashes.scenario import LONG, NAME, Scenario, kill, living
from tests.support.forked import fork, run_forked
from tests.support.runs import INTEGRATE, WORK, until

pytestmark = pytest.mark.slow
KILLS, TASKS, REPOS = (200, 100, 3) if LONG else (8, 6, 3)


def graph(rng):
    tasks = []
    for number in range(TASKS):
        needs = [task["id"] for task in rng.sample(tasks, min(number, rng.randint(0, 2)))]
        tasks.append({"id": f"t{number}", "repo": f"repo{number % REPOS}", "needs": needs})
    return [*tasks, {"id": "last", "repo": "repo0", "needs": [task["id"] for task in tasks]}]


def run_for_a_while(scenario, rng):
    """Until it has resumed and logged some more events, and for a moment after, so that a kill can fall anywhere."""
    before = scenario.stored()["seq"]
    client = fork(scenario, scenario.next_command())

    def running_past(seq):
        assert client.is_alive(), scenario.status()
        now = scenario.stored()
        return now["summary"]["state"] == "running" and now["seq"] > seq and now["seq"]

    goal = until(lambda: running_past(before)) + rng.randint(-2, 20)
    until(lambda: running_past(goal) or (scenario.folder / "at-last").exists())
    time.sleep(rng.random() * 0.03)
    return client


@pytest.mark.timeout(3600 if LONG else 300)
def test_kills_at_random_moments_lose_and_repeat_nothing(tmp_path, record_property):
    rng = random.Random(7)
    shape = (graph(rng), REPOS, (WORK, WORK | {"name": "more"}, INTEGRATE))
    expected = Scenario(tmp_path / "expected", *shape).run_to_end()
    scenario, left, early_kills = Scenario(tmp_path / "killed", *shape), [], 0
    with holding(scenario.folder / "pause.lock"):
        for _ in range(KILLS):
            supervisor = scenario.serve()
            client = run_for_a_while(scenario, rng)
            until(lambda earlier=left: not living(earlier))
            client.kill()  # or it might start another supervisor
            left = kill(supervisor)
            client.join()
            assert scenario.status()["state"] == "interrupted"
            early_kills += not (scenario.folder / "at-last").exists()
    scenario.run_to_end()
    scenario.assert_same_as(*expected)
    assert living(left) == []
    record_property("kills before the last Task", early_kills)


def test_a_worker_that_had_finished_is_not_paid_for_again(tmp_path):
    gate = 'touch "$SCENARIO/in-gate"; flock "$SCENARIO/pause.lock" true'
    scenario = Scenario(tmp_path, [{"id": "t1"}], files={".bondsmith/config.toml": f"[gates.lint]\nrun = '{gate}'\n"})
    with holding(scenario.folder / "pause.lock"):
        supervisor = scenario.serve()
        run_forked(scenario, ("start", NAME))
        until((scenario.folder / "in-gate").exists)
        left = kill(supervisor)
        until(lambda: not living(left))
        assert scenario.jobs() == []
    with (scenario.home / "features" / NAME / "events.jsonl").open("a") as log:
        log.write('{"seq": 99, "ty')
    assert scenario.json("status", NAME)["state"] == "interrupted"
    assert scenario.run_to_end()[1].keys() == {("t1", "work"), ("t1", "integrate")}
    assert scenario.lines("launches") == ["t1 work"]


def test_a_log_that_was_cut_short_at_the_very_end_is_completed(tmp_path):
    """As a kill leaves it between the last write of the state and that of its events."""
    scenario = Scenario(tmp_path, [{"id": "t1"}])
    expected, log = scenario.run_to_end(), scenario.home / "features" / NAME / "events.jsonl"
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[: -len(scenario.stored()["events"])]))
    scenario.run_to_end()
    scenario.assert_same_as(*expected)
