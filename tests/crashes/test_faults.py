"""A failure at each write, rename and git update of one Task's run: all in the long form, and a sample otherwise."""

import random

import pytest

from bondsmith.home.paths import Home, running_supervisor
from tests.crashes.faults import Fault
from tests.crashes.scenario import LONG, NAME, Scenario
from tests.support.forked import fork
from tests.support.runs import until

pytestmark = pytest.mark.slow
TASKS = [{"id": "t1"}]
SAMPLE = 5


def run_with(scenario, number=-1, how=""):
    """Runs until the Feature stops or its supervisor dies, and returns the changes up to the one that failed."""
    supervisor = scenario.serve(Fault(scenario.home, scenario.folder / "changes", number, how))
    client = fork(scenario, ("go", NAME))
    until(lambda: not (client.is_alive() and supervisor.is_alive()))
    if supervisor.is_alive():
        client.join()
        assert client.exitcode in (0, 4), scenario.status()
        supervisor.terminate()
    supervisor.join()
    client.join()
    if running_supervisor(Home(scenario.home)):  # the client has started another
        scenario.leave()
    return scenario.lines("changes")


@pytest.fixture(scope="module")
def fault_free(tmp_path_factory):
    scenario = Scenario(tmp_path_factory.mktemp("expected"), TASKS)
    return run_with(scenario), (scenario.trees(), scenario.check_log())


def test_a_tasks_run_has_every_kind_of_change(fault_free):
    changes = "\n".join(fault_free[0])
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
def test_a_run_goes_on_after_a_failed_change(fault_free, how, tmp_path):
    changes, expected = fault_free
    numbers = range(len(changes)) if LONG else random.Random(how).sample(range(len(changes)), SAMPLE)
    failures, injected = [], 0
    for number in numbers:
        scenario = Scenario(tmp_path / str(number), TASKS)
        try:
            injected += len(run_with(scenario, number, how)) > number
            assert scenario.status()["state"] in ("ready", "interrupted", "done")
            until(lambda scenario=scenario: not scenario.jobs())
            scenario.run_to_end()
            scenario.assert_same_as(*expected)
        except AssertionError as error:
            failures.append(f"change {number}, {scenario.lines('changes')[-1]}: {error}")
            scenario.leave()
    assert failures == []
    assert injected > len(numbers) / 2  # a run saves its state less often when messages come together
