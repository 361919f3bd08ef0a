"""What a remote host says of itself."""

from __future__ import annotations

import contextlib
import os
import platform
import shutil
import time
from typing import Any

from . import sandbox
from .files import remove
from .lease import Lease, LeaseFailed, this_platform

MIRROR_SECONDS = 7 * 24 * 3600  # how long the clones of a Feature stay after its last Worker


def describe(lease: Lease, real_home: str) -> dict[str, Any]:
    """The real home is here too if the host shares a disk with it, and is then hidden as well."""
    if not shutil.which("git"):
        raise LeaseFailed("git is not installed there, or is not on its PATH")
    lease.hidden += [real_home] if os.path.isdir(real_home) else []
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return {
        "node": platform.node(),
        "platform": this_platform(),
        "cores": cores,
        "home": str(lease.home),
        "env": dict(os.environ),
        "no_sandbox": sandbox.problem(),
    }


def forget_old_mirrors(lease: Lease) -> None:
    for feature in lease.home.glob("mirrors/*/features/*"):
        with contextlib.suppress(OSError):
            if time.time() - feature.stat().st_mtime > MIRROR_SECONDS:
                remove(feature)
