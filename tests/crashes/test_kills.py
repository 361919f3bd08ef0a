"""SIGKILL for the supervisor."""

import random
import time

import pytest

from bondsmith.base.locks import holding
from tests.crashes.scenario import LONG, NAME, Scene, kill, living
from tests.support.forked import fork, run_forked
from tests.support.runs import INTEGRATE, WORK, until

pytestmark = pytest.mark.slow
KILLS, TASKS, REPOS = (200, 100, 3) if LONG else (8, 6, 3)


def graph(chance):
    tasks = []
    for number in range(TASKS):
        needs = [task["id"] for task in chance.sample(tasks, min(number, chance.randint(0, 2)))]
        tasks.append({"id": f"t{number}", "repo": f"repo{number % REPOS}", "needs": needs})
    return [*tasks, {"id": "last", "repo": "repo0", "needs": [task["id"] for task in tasks]}]


def run_for_a_while(scene, chance):
    """Until it has resumed and logged some more events, and for a moment after, so that a kill can fall anywhere."""
    before = scene.stored()["seq"]
    client = fork(scene, scene.go_on())

    def running_past(seq):
        assert client.is_alive(), scene.status()
        now = scene.stored()
        return now["summary"]["state"] == "running" and now["seq"] > seq and now["seq"]

    goal = until(lambda: running_past(before)) + chance.randint(-2, 20)
    until(lambda: running_past(goal) or (scene.folder / "at-last").exists())
    time.sleep(chance.random() * 0.03)
    return client


@pytest.mark.timeout(3600 if LONG else 300)
def test_kills_at_random_moments_lose_and_repeat_nothing(tmp_path, record_property):
    chance = random.Random(7)
    shape = (graph(chance), REPOS, (WORK, WORK | {"name": "more"}, INTEGRATE))
    expected = Scene(tmp_path / "calm", *shape).undisturbed()
    scene, left, amid_work = Scene(tmp_path / "killed", *shape), [], 0
    with holding(scene.folder / "curtain"):
        for _ in range(KILLS):
            supervisor = scene.serve()
            client = run_for_a_while(scene, chance)
            until(lambda earlier=left: not living(earlier))
            client.kill()  # or it might start another supervisor
            left = kill(supervisor)
            client.join()
            assert scene.status()["state"] == "interrupted"
            amid_work += not (scene.folder / "at-last").exists()
    scene.undisturbed()
    scene.check_like(*expected)
    assert living(left) == []
    record_property("kills before the last Task", amid_work)


def test_a_worker_that_had_finished_is_not_paid_for_again(tmp_path):
    gate = 'touch "$SCENE/in-gate"; flock "$SCENE/curtain" true'
    scene = Scene(tmp_path, [{"id": "t1"}], files={".bondsmith/config.toml": f"[gates.lint]\nrun = '{gate}'\n"})
    with holding(scene.folder / "curtain"):
        supervisor = scene.serve()
        run_forked(scene, ("start", NAME))
        until((scene.folder / "in-gate").exists)
        left = kill(supervisor)
        until(lambda: not living(left))
        assert scene.jobs() == []
    with (scene.home / "features" / NAME / "events.jsonl").open("a") as log:
        log.write('{"seq": 99, "ty')
    assert scene.json("status", NAME)["state"] == "interrupted"
    assert scene.undisturbed()[1].keys() == {("t1", "work"), ("t1", "integrate")}
    assert scene.lines("launches") == ["t1 work"]


def test_a_log_that_was_cut_short_at_the_very_end_is_completed(tmp_path):
    """As a kill leaves it between the last write of the state and that of its events."""
    scene = Scene(tmp_path, [{"id": "t1"}])
    expected, log = scene.undisturbed(), scene.home / "features" / NAME / "events.jsonl"
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[: -len(scene.stored()["events"])]))
    scene.undisturbed()
    scene.check_like(*expected)
