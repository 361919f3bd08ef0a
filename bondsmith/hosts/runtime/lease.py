"""What one lease holds on its host."""

from __future__ import annotations

import fcntl
import itertools
import os
import platform
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import frames, sandbox

_START_KEEPER = "import sys; sys.path.append(sys.argv[1]); from runtime.monitor import main; main()"


class LeaseFailed(Exception):
    """Something on the host failed that is no fault of the work."""


class Lease:
    def __init__(self, home: str) -> None:
        self.home = Path(home)  # on a remote host, the folder that stands in for it
        self.hidden = [home]
        self.held: list[int] = []
        self.scratch: list[str] = []

    def claim(self, folder: Path, preferred: Iterable[int] = ()) -> int:
        """A number that nobody else holds in this folder, in any process, until the lease ends."""
        folder.mkdir(parents=True, exist_ok=True)
        return next(n for n in itertools.chain(preferred, itertools.count()) if self._lock(folder / f"{n}.lock"))

    def _lock(self, path: Path) -> bool:
        descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return False
        self.held.append(descriptor)
        return True

    def scratch_file(self) -> str:
        """An empty file, for as long as the lease lasts."""
        (folder := self.home / "run" / "scratch").mkdir(parents=True, exist_ok=True)
        descriptor, path = tempfile.mkstemp(dir=folder)
        os.close(descriptor)
        self.scratch.append(path)
        return path

    def keeper(self, job: dict[str, Any], confined: bool) -> tuple[list[str], bytes]:
        """A keeper's command line and its first input. Pass it `held`, so that nothing is reused while it lives."""
        wrapper = sandbox.wrapper(self.hidden, job["own"], job["readable"]) if confined else []
        argv = [*wrapper, sys.executable, "-ISc", _START_KEEPER, str(Path(__file__).parent.parent)]
        return argv, frames.pack({**job, "held": self.held})


def keeper_environment() -> dict[str, str]:
    """No more than it needs, since the job can read it."""
    names = ("PATH", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE", "BONDSMITH_PORTABLE")
    return {name: os.environ[name] for name in names if name in os.environ}


def this_platform() -> str:
    return f"{platform.system()}-{platform.machine()}".lower()


def take_number(lease: Lease, kind: str) -> int:
    return lease.claim(lease.home / "run" / "slots" / kind)


def release(lease: Lease) -> None:
    while lease.held:
        os.close(lease.held.pop())
    while lease.scratch:
        Path(lease.scratch.pop()).unlink(missing_ok=True)
