"""Reads and writes files on a host, in folders that a Worker or a Gate may have changed."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.files import make_folder, remove

from .lease import HostError, Lease


def place_for(root: Path, path: str) -> Path:
    """Clears and returns a path below `root`, with no link on the way that would lead a write elsewhere."""
    if Path(path).is_absolute() or ".." in Path(path).parts or not Path(path).name:
        raise HostError(f"{path!r} is not a path inside {root}")
    for part in Path(path).parts[:-1]:
        make_folder(root := root / part)
    remove(root / Path(path).name)
    return root / Path(path).name


def copy(lease: Lease, source: str, paths: Sequence[str], target: str) -> None:
    for path in paths:
        found, place = Path(source, path), place_for(Path(target), path)
        if found.is_dir():
            shutil.copytree(found, place, symlinks=True)
        else:
            shutil.copy(found, place)


def read_part(lease: Lease, path: str, offset: int, size: int) -> bytes | None:
    """Returns None unless it is a regular file: a link could lead out of the sandbox, and a FIFO could hang."""
    with contextlib.suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            found = os.fstat(descriptor)
            return os.pread(descriptor, min(size, found.st_size), offset) if stat.S_ISREG(found.st_mode) else None
        finally:
            os.close(descriptor)
    return None


def append(lease: Lease, path: str, data: bytes) -> str:
    """Appends to a scratch file, which is new if `path` is empty."""
    atomic.append(Path(path := path or lease.scratch_file()), data)
    return path


def mkdir(lease: Lease, path: str) -> None:
    os.makedirs(path, exist_ok=True)
