"""The scene of `test_full_disk`. Its home is a small file system, which only this process and its children see."""

import errno
import os
import sys
from pathlib import Path

import pytest

from bondsmith.base.locks import holding
from tests.crashes.scenario import NAME, Scene
from tests.support.forked import run_forked
from tests.support.runs import until

TASKS = [{"id": "t1"}, {"id": "last", "needs": ["t1"]}]
SETTINGS = 'sandbox = "off"'


def fill(path):
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)), path.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def main(folder):
    expected = Scene(folder / "calm", TASKS, settings=SETTINGS).undisturbed()
    scene = Scene(folder / "full", TASKS, settings=SETTINGS)
    supervisor = scene.serve()
    with holding(scene.folder / "curtain"):
        run_forked(scene, ("start", NAME))
        until((scene.folder / "at-last").exists)
        fill(scene.home / "filler")
    until(lambda: scene.status()["state"] != "running" and not scene.jobs())
    assert scene.json("status", NAME)["state"] == "interrupted"
    assert "space" in scene.run("resume", NAME, code=4).stderr
    supervisor.terminate()
    supervisor.join()
    assert "space" in scene.run("resume", NAME, code=4).stderr
    (scene.home / "filler").unlink()
    scene.undisturbed()
    scene.check_like(*expected)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
