"""Writes files and folders so that a reader sees all of the new content or none. Also runs on remote hosts."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from itertools import takewhile
from pathlib import Path

from bondsmith.base.files import remove

DRAFTS = ".*.tmp"  # matches what a crash can leave behind


def replace(
    path: Path, data: str | bytes, *, durable: bool = False, draft_in: Path | None = None, mode: int | None = None
) -> None:
    """With `durable`, the new content also survives a power cut once this returns.

    With `mode`, the file gets those permissions, and is private until then.
    """
    new_folders = list(takewhile(lambda folder: not folder.exists(), path.parents))
    if new_folders:
        path.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft(draft_in or path.parent)
    try:
        if mode is not None:
            draft.touch(mode=0o600)
        append(draft, data.encode(errors="replace") if isinstance(data, str) else data, durable=durable)
        if mode is not None:
            draft.chmod(mode)
        os.replace(draft, path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    if durable:
        for made in (path, *new_folders):
            sync_folder(made.parent)


def copy(source: BufferedIOBase, path: Path) -> None:
    """Like a durable `replace`, for content of any size."""
    draft = _draft(path.parent)
    try:
        with draft.open("wb") as file:
            file.writelines(iter(lambda: source.read(2**20), b""))
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yields a draft to fill, and then renames it to `path`. If another process made that first, theirs stays."""
    draft = _draft(path.parent)
    draft.mkdir(parents=True)
    try:
        yield draft
        try:
            draft.rename(path)
        except OSError:
            if not path.is_dir():
                raise
    finally:
        remove(draft)


def append(path: Path, data: bytes, *, durable: bool = False) -> None:
    """A crash can leave a part of `data`, so the reader must be able to tell."""
    with path.open("ab") as file:
        file.write(data)
        if durable and (data or not file.tell()):  # an empty file may be a new one
            file.flush()
            os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _draft(folder: Path) -> Path:
    return folder / DRAFTS.replace("*", os.urandom(6).hex())
