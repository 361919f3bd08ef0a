"""The supervisor as a command starts it: in the background, and telling that command when it is ready."""

import gc
import os
import sys
from pathlib import Path

from bondsmith.home.paths import Home


def _ready() -> None:
    print("ready", flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())


if __name__ == "__main__" and not os.fork():  # the parent leaves, so the command has no child to wait for
    gc.set_threshold(20_000, 20, 20)
    from bondsmith.supervisor.server import run

    run(Home(Path(sys.argv[1])), stay=False, on_ready=_ready)
