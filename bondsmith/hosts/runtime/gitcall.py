"""Runs git on a host under a store's config, never under that of the folder that it works on."""

from __future__ import annotations

import os
import subprocess
from typing import IO

from .lease import LeaseFailed

_SEALED = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1", "LC_ALL": "C"}


def git(
    store: object, *args: str, stdin: bytes | IO[bytes] = b"", stdout: IO[bytes] | None = None, **places: object
) -> str:
    """`places` are git's variables, such as GIT_WORK_TREE."""
    env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_DIR": str(store), "GIT_NO_REPLACE_OBJECTS": "1", **_SEALED}
    try:
        done = subprocess.run(
            ["git", *args],
            cwd=str(places.get("GIT_WORK_TREE", "/")),
            env={**env, **{name: str(place) for name, place in places.items()}},
            input=stdin if isinstance(stdin, bytes) else None,
            stdin=None if isinstance(stdin, bytes) else stdin,
            stdout=stdout or subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except OSError as error:
        raise LeaseFailed(f"git could not be started: {error}") from None
    if done.returncode:
        raise LeaseFailed(f"git {args[0]} failed: {done.stderr.decode(errors='replace').strip()[-500:]}")
    return os.fsdecode(done.stdout or b"")
