"""One slot's hold on its host: its locks and scratch files, and what the host is."""

from __future__ import annotations

import itertools
import os
import platform
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from bondsmith.base.locks import holding


class HostError(Exception):
    """Something on the host failed that is no fault of the work."""


class Lease:
    def __init__(self, home: str) -> None:
        self.home = Path(home)  # on a remote host, the folder that stands in for it
        self.caches = Path(os.environ.get("BONDSMITH_CACHES") or self.home / "caches").absolute()
        self.hidden = [home]
        self.scratch = ExitStack()
        self._locks = ExitStack()
        self.held: list[int] = []  # a monitor shares these locks while it lives

    def describe(self, real_home: str) -> dict[str, Any]:
        """Returns the fields of a `Machine`."""
        if not shutil.which("git"):
            raise HostError("git is not installed there, or is not on its PATH")
        if os.path.isdir(real_home):  # the host shares a disk with the home
            self.hidden.append(real_home)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return {
            "node": platform.node(),
            "platform": this_platform(),
            "cores": cores,
            "home": str(self.home),
            "env": dict(os.environ),
        }

    def claim(self, folder: Path, preferred: Iterable[int] = ()) -> int:
        """Takes a number that no other lease has in this folder, in any process."""
        folder.mkdir(parents=True, exist_ok=True)
        numbers = itertools.chain(preferred, itertools.count())
        while True:
            number = next(numbers)
            with suppress(BlockingIOError):
                self.held.append(self._locks.enter_context(holding(folder / f"{number}.lock", wait=False)))
                return number

    def claim_slot(self, kind: str) -> int:
        return self.claim(self.home / "run" / "slots" / kind)

    def scratch_file(self) -> str:
        """Makes an empty file that lasts as long as the lease."""
        (folder := self.home / "run" / "scratch").mkdir(parents=True, exist_ok=True)
        descriptor, path = tempfile.mkstemp(dir=folder)
        os.close(descriptor)
        self.scratch.callback(Path(path).unlink, missing_ok=True)
        return path

    def close(self) -> None:
        self.held.clear()
        self._locks.close()
        self.scratch.close()


def this_platform() -> str:
    return f"{platform.system()}-{platform.machine()}".lower()
