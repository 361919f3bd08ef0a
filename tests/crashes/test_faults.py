"""A failure at each write, rename and git update of one Task's life: all in the long form, and a sample otherwise."""

import random

import pytest

from bondsmith.home.paths import Home, running_supervisor
from tests.crashes.faults import Fault
from tests.crashes.scenario import LONG, NAME, Scene
from tests.support.forked import fork
from tests.support.runs import until

pytestmark = pytest.mark.slow
TASKS = [{"id": "t1"}]
SAMPLE = 5


def run_with(scene, number=-1, how=""):
    """Runs until the Feature rests or its supervisor dies, and gives the changes up to the one that failed."""
    supervisor = scene.serve(Fault(scene.home, scene.folder / "changes", number, how))
    client = fork(scene, ("go", NAME))
    until(lambda: not (client.is_alive() and supervisor.is_alive()))
    if supervisor.is_alive():
        client.join()
        assert client.exitcode in (0, 4), scene.status()
        supervisor.terminate()
    supervisor.join()
    client.join()
    if running_supervisor(Home(scene.home)):  # the client has started another
        scene.leave()
    return scene.lines("changes")


@pytest.fixture(scope="module")
def life(tmp_path_factory):
    scene = Scene(tmp_path_factory.mktemp("calm"), TASKS)
    return run_with(scene), (scene.trees(), scene.check_log())


def test_a_tasks_life_has_every_kind_of_change(life):
    changes = "\n".join(life[0])
    for sign in (
        "state.json",
        "events.jsonl",
        f"heads/bondsmith/{NAME}",
        "git unpack-objects",
        "git read-tree",
        "fsync",
    ):
        assert sign in changes


@pytest.mark.timeout(3600 if LONG else 300)
@pytest.mark.parametrize("how", ["error", "kill"])
def test_a_run_goes_on_after_a_failed_change(life, how, tmp_path):
    changes, expected = life
    numbers = range(len(changes)) if LONG else random.Random(how).sample(range(len(changes)), SAMPLE)
    failures, struck = [], 0
    for number in numbers:
        scene = Scene(tmp_path / str(number), TASKS)
        try:
            struck += len(run_with(scene, number, how)) > number
            assert scene.status()["state"] in ("ready", "interrupted", "done")
            until(lambda scene=scene: not scene.jobs())
            scene.undisturbed()
            scene.check_like(*expected)
        except AssertionError as error:
            failures.append(f"change {number}, {scene.lines('changes')[-1]}: {error}")
            scene.leave()
    assert failures == []
    assert struck > len(numbers) / 2  # a run saves its state less often when messages come together
