"""Packs files, folders and links into a tar file, and extracts one with no write outside its folder."""

from __future__ import annotations

import os
import shutil
import stat
import tarfile
from collections.abc import Callable, Iterable
from pathlib import Path

from .files import place_for
from .lease import HostError, Lease

MAX_BYTES = 4 * 2**30
Filter = Callable[[str], bool]


def write(lease: Lease, folder: str, paths: Iterable[str], keep: Filter = bool, follow: bool = False) -> str:
    """Returns the archive's path. `follow` applies only to links in `paths`. Sockets and the like are left out."""
    with tarfile.open(archive := lease.scratch_file(), "w") as tar:
        for name in paths:
            _add(tar, Path(folder, name).resolve() if follow else Path(folder, name), name, keep)
    return archive


def _add(tar: tarfile.TarFile, path: Path, name: str, keep: Filter) -> None:
    if not keep(name) or not os.path.lexists(path):
        return
    found, entry = path.lstat(), tarfile.TarInfo(name)
    entry.mode, entry.mtime = found.st_mode & 0o777, int(found.st_mtime)
    if tar.offset + found.st_size > MAX_BYTES:
        raise HostError(f"{path} takes the files to be copied past the limit of {MAX_BYTES >> 30} GiB")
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
