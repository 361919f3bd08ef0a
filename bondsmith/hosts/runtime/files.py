"""Reads, writes and archives files on a host, in folders that a Worker or a Gate may have changed."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import tarfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.files import make_folder, remove

from .lease import HostError, Lease

MAX_ARCHIVE_BYTES = 4 * 2**30
Filter = Callable[[str], bool]


def place_for(root: Path, path: str) -> Path:
    """Clears and returns a path below `root`, with no link on the way that would lead a write elsewhere."""
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if path.startswith("/") or ".." in parts or not parts:
        raise HostError(f"{path!r} is not a path inside {root}")
    for part in parts[:-1]:
        make_folder(root := root / part)
    remove(place := root / parts[-1])
    return place


def copy(lease: Lease | None, source: str, paths: Sequence[str], target: str) -> None:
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


def delete(lease: Lease, path: str) -> None:
    remove(Path(path))


def archive(lease: Lease, folder: str, paths: Iterable[str], keep: Filter = bool, follow: bool = False) -> str:
    """Writes a tar file, and returns its path. It follows only links in `paths`, if any, and leaves out sockets."""
    with tarfile.open(made := lease.scratch_file(), "w") as tar:
        for name in paths:
            _add(tar, Path(folder, name).resolve() if follow else Path(folder, name), name, keep)
    return made


def _add(tar: tarfile.TarFile, path: Path, name: str, keep: Filter) -> None:
    if not keep(name) or not os.path.lexists(path):
        return
    found, entry = path.lstat(), tarfile.TarInfo(name)
    entry.mode, entry.mtime = found.st_mode & 0o777, int(found.st_mtime)
    if tar.offset + found.st_size > MAX_ARCHIVE_BYTES:
        raise HostError(f"{path} takes the files to be copied past the limit of {MAX_ARCHIVE_BYTES >> 30} GiB")
    if stat.S_ISREG(found.st_mode):
        entry.size = found.st_size
        with path.open("rb") as file:
            tar.addfile(entry, file)
    elif stat.S_ISLNK(found.st_mode):
        entry.type, entry.linkname = tarfile.SYMTYPE, os.readlink(path)
        tar.addfile(entry)
    elif stat.S_ISDIR(found.st_mode):
        entry.type = tarfile.DIRTYPE
        tar.addfile(entry)
        for inner in sorted(os.listdir(path)):
            _add(tar, path / inner, f"{name}/{inner}", keep)


def extract(lease: Lease, path: str, folder: str) -> None:
    """Extracts an archive, with no write outside the folder. Each entry replaces whatever has its name."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "r:") as tar:
        for entry in tar:
            place = place_for(Path(folder), entry.name)
            if entry.isdir():
                place.mkdir()
            elif entry.issym():
                place.symlink_to(entry.linkname)
            elif entry.isreg() and (content := tar.extractfile(entry)):
                with place.open("wb") as file:
                    shutil.copyfileobj(content, file)
                place.chmod(entry.mode & 0o777 | 0o600)
                os.utime(place, (entry.mtime, entry.mtime))
