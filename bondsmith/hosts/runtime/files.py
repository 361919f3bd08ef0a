"""Files in folders that a Worker or Gate has had its hands on."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path

from .lease import Lease, LeaseFailed


def remove(path: Path) -> None:
    """Whatever it is, even a folder that was made read-only. Follows no link."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        make_writable(path)
        shutil.rmtree(path)


def make_writable(folder: Path) -> None:
    folder.chmod(folder.stat().st_mode | stat.S_IRWXU)
    for entry in folder.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            make_writable(entry)


def place_for(root: Path, path: str) -> Path:
    """A free place below `root`, with no link on the way that would lead a write elsewhere."""
    if Path(path).is_absolute() or ".." in Path(path).parts or not Path(path).name:
        raise LeaseFailed(f"{path!r} is not a path inside {root}")
    for part in Path(path).parts[:-1]:
        root = root / part
        if root.is_symlink() or not root.is_dir():
            remove(root)
            root.mkdir(parents=True)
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
    """None unless it is a regular file: a link could name a file that its maker may not read, and a FIFO could hang."""
    with contextlib.suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            found = os.fstat(descriptor)
            return os.pread(descriptor, min(size, found.st_size), offset) if stat.S_ISREG(found.st_mode) else None
        finally:
            os.close(descriptor)
    return None


def append(lease: Lease, path: str, data: bytes) -> str:
    """To a scratch file, which is new if `path` is empty."""
    with open(path := path or lease.scratch_file(), "ab") as file:
        file.write(data)
    return path


def make_folder(lease: Lease, path: str) -> None:
    os.makedirs(path, exist_ok=True)
