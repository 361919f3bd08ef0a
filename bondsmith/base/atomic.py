"""Replaces a file so that a reader sees the old content or the new, and never a part."""

import os
from pathlib import Path


def replace(path: Path, data: str | bytes, *, durable: bool = False) -> None:
    """With `durable`, the new content also survives a power cut once this returns."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(data.encode(errors="replace") if isinstance(data, str) else data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    if durable:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def append(path: Path, data: bytes, *, durable: bool = False) -> None:
    """A crash can leave a part of `data`, so the reader must be able to tell."""
    with path.open("ab") as file:
        file.write(data)
        if durable and data:
            file.flush()
            os.fsync(file.fileno())
