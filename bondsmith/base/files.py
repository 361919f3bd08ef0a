"""Reads, makes and removes paths that a Worker or a Gate may have changed. Also runs on remote hosts."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from pathlib import Path

MARKS_A_CACHE = ("pyvenv.cfg", "CACHEDIR.TAG")  # a folder with one of these can be made again
MAX_TEXT_BYTES = 64 * 2**20


def small_text(path: str | Path) -> str:
    """Returns a regular file's text. Anything else, such as a pipe that would block, reads as empty."""
    with suppress(FileNotFoundError, PermissionError):
        if os.path.isfile(path) and os.path.getsize(path) <= MAX_TEXT_BYTES:
            with open(path, "rb", buffering=0) as file:
                return os.fsdecode(file.read())
    return ""


def rewrite(path: Path, text: str) -> None:
    """Writes a file whose readers can do without it. Writing over the old one would make ext4 wait for the disk."""
    path.unlink(missing_ok=True)
    path.write_text(text)


def current_checkout() -> Path | None:
    """Returns the git checkout that this process runs in, if any."""
    with suppress(OSError):
        return next((folder for folder in (Path.cwd(), *Path.cwd().parents) if (folder / ".git").exists()), None)
    return None


def stamp(path: str | Path) -> object:
    """Returns a value that changes whenever the file does."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns


def is_real_folder(path: str | Path) -> bool:
    """Unlike `is_dir`, this is false for a link to a folder."""
    try:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    except (OSError, ValueError):
        return False


def is_folder_in(root: Path, name: str) -> bool:
    """Whether `root`, and each folder from there down to this one, is a real folder. A name with `..` is not."""
    path = str(root)
    for part in name.split("/"):
        if part == ".." or not is_real_folder(path):
            return False
        path = os.path.join(path, part)
    return not name.startswith("/") and is_real_folder(path)


def text_in(root: Path, name: str) -> str:
    """Like `small_text`, but a link anywhere below `root` reads as empty."""
    path = root / name
    return small_text(path) if is_folder_in(root, os.path.dirname(name)) and not os.path.islink(path) else ""


def make_folder(path: Path) -> bool:
    """Makes sure that a writable folder is there, in place of any file or link. Returns whether it is new."""
    if is_real_folder(path):
        _make_writable(path)
        return False
    path.unlink(missing_ok=True)
    path.mkdir(parents=True)
    return True


def remove(path: Path, *, ignore_errors: bool = False) -> None:
    """Removes a file, a link or a whole folder, however deep or read-only. Follows no link."""
    import shutil  # slow to load, and readers never need it

    if not is_real_folder(path):
        path.unlink(missing_ok=True)
        return
    with suppress(RecursionError):
        shutil.rmtree(path, ignore_errors=True)
    if os.path.lexists(path):
        with suppress(OSError if ignore_errors else FileNotFoundError):
            _remove_level_by_level(path)


def _remove_level_by_level(top: Path) -> None:
    """Moves each folder to the top before it is emptied, so that no path grows too long."""
    _make_writable(top)
    pending = list(top.iterdir())
    while pending:
        if not is_real_folder(path := pending.pop()):
            path.unlink(missing_ok=True)
            continue
        _make_writable(path)
        for entry in list(path.iterdir()):
            if is_real_folder(entry):
                _make_writable(entry)
            pending.append(entry.rename(top / os.urandom(8).hex()))
        path.rmdir()
    top.rmdir()


def _make_writable(folder: Path) -> None:
    if (mode := folder.stat().st_mode) & stat.S_IRWXU != stat.S_IRWXU:
        folder.chmod(mode | stat.S_IRWXU)
