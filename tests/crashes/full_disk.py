"""The scenario of `test_full_disk`. Its home is a small file system, which only this process and its children see."""

import errno
import os
import sys
from pathlib import Path

import pytest

from bondsmith.base.locks import holding
from tests.crashes.scenario import NAME, Scenario
from tests.support.forked import run_forked
from tests.support.runs import until

TASKS = [{"id": "t1"}, {"id": "last", "needs": ["t1"]}]
SETTINGS = 'sandbox = "off"'


def fill(path):
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)), path.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def main(folder):
    expected = Scenario(folder / "expected", TASKS, settings=SETTINGS).run_to_end()
    scenario = Scenario(folder / "full", TASKS, settings=SETTINGS)
    supervisor = scenario.serve()
    with holding(scenario.folder / "pause.lock"):
        run_forked(scenario, ("start", NAME))
        until((scenario.folder / "at-last").exists)
        fill(scenario.home / "filler")
    until(lambda: scenario.status()["state"] != "running" and not scenario.jobs())
    assert scenario.json("status", NAME)["state"] == "interrupted"
    assert "space" in scenario.run("resume", NAME, code=4).stderr
    supervisor.terminate()
    supervisor.join()
    assert "space" in scenario.run("resume", NAME, code=4).stderr
    (scenario.home / "filler").unlink()
    scenario.run_to_end()
    scenario.assert_same_as(*expected)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
