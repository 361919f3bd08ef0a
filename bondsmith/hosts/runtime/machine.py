"""Describes a host, and removes the clones on it that are old."""

from __future__ import annotations

import contextlib
import os
import platform
import shutil
import time
from typing import Any

from bondsmith.base.files import remove

from . import sandbox
from .lease import HostError, Lease

MIRROR_SECONDS = 7 * 24 * 3600  # how long the clones of a Feature stay after its last Worker


def this_platform() -> str:
    return f"{platform.system()}-{platform.machine()}".lower()


def describe(lease: Lease, real_home: str) -> dict[str, Any]:
    if not shutil.which("git"):
        raise HostError("git is not installed there, or is not on its PATH")
    if os.path.isdir(real_home):  # the host shares a disk with the home
        lease.hidden.append(real_home)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return {
        "node": platform.node(),
        "platform": this_platform(),
        "cores": cores,
        "home": str(lease.home),
        "env": dict(os.environ),
        "no_sandbox": sandbox.problem(),
    }


def remove_old_mirrors(lease: Lease) -> None:
    for feature in lease.home.glob("mirrors/*/features/*"):
        with contextlib.suppress(OSError):
            if time.time() - feature.stat().st_mtime > MIRROR_SECONDS:
                remove(feature)
