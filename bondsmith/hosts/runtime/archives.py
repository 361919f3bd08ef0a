"""Files, folders and links as one file. What comes out of one stays inside the folder that it is meant for."""

from __future__ import annotations

import os
import shutil
import stat
import tarfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from .files import place_for
from .lease import Lease, LeaseFailed

MAX_BYTES = 4 * 2**30
Keeps = Callable[[str], bool]


def write(lease: Lease, folder: str, paths: Iterable[str], keeps: Keeps = bool, follow: bool = False) -> str:
    """Follows a link only if it is one of `paths` and `follow` says so. Sockets and the like are left out."""
    with tarfile.open(archive := lease.scratch_file(), "w") as tar:
        for name in paths:
            _add(tar, Path(folder, name).resolve() if follow else Path(folder, name), name, keeps)
    return archive


def _add(tar: tarfile.TarFile, path: Path, name: str, keeps: Keeps) -> None:
    if not keeps(name) or not os.path.lexists(path):
        return
    found, entry = path.lstat(), tarfile.TarInfo(name)
    entry.mode, entry.mtime = found.st_mode & 0o777, int(found.st_mtime)
    if tar.offset + found.st_size > MAX_BYTES:
        raise LeaseFailed(f"{path} takes what has to travel past the limit of {MAX_BYTES >> 30} GiB")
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
            _add(tar, path / inner, f"{name}/{inner}", keeps)


def extract(lease: Lease, archive: str, folder: str) -> None:
    """Each entry replaces whatever has its name."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive, "r:") as tar:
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


def of_named(lease: Lease, folder: str, paths: Sequence[str]) -> str:
    return write(lease, folder, paths, follow=True)
