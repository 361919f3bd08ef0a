"""Git objects between the home's store and a host's. The host notes each tree or commit that it has whole."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .files import remove
from .gitcall import git
from .lease import Lease

NEWEST = 16  # so many of the host's notes are told, for the home to leave their objects out
FEW_OBJECTS = 100  # fewer are unpacked, since thousands of tiny packs would slow git down


def lacking(lease: Lease, store: str, wanted: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those that the store lacks, and the newest that it has."""
    notes = Path(store, "whole")
    if not notes.is_dir():
        _create(Path(store))
    if not (lacks := [oid for oid in wanted if not (notes / oid).exists()]):
        return [], []
    return lacks, [note.name for note in sorted(os.scandir(notes), key=lambda note: note.stat().st_mtime)[-NEWEST:]]


def pack(lease: Lease, store: str, wanted: Sequence[str], has: Sequence[str]) -> str:
    """A file with the objects that are wanted, less those that the other side has."""
    unwanted = present(store, [*has, *(f"{oid}^{{tree}}" for oid in has)])
    revisions = "".join(f"{line}\n" for line in (*wanted, *(f"^{oid}" for oid in unwanted)))
    with open(path := lease.scratch_file(), "wb") as file:
        git(
            store,
            "pack-objects",
            "--revs",
            "--stdout",
            "--delta-base-offset",
            "-q",
            stdin=revisions.encode(),
            stdout=file,
        )
    return path


def unpack(lease: Lease, store: str, path: str, wanted: Sequence[str]) -> None:
    with open(path, "rb") as file:
        count = int.from_bytes(os.pread(file.fileno(), 4, 8), "big")
        command = ("unpack-objects", "-q") if count < FEW_OBJECTS else ("index-pack", "--stdin")
        git(store, "-c", "core.fsync=objects", *command, stdin=file)
    for oid in wanted:
        Path(store, "whole", oid).touch()


def present(store: str, names: Sequence[str]) -> list[str]:
    asked = "".join(f"{name}\n" for name in names).encode()
    answers = git(store, "cat-file", "--batch-check=%(objectname)", stdin=asked) if names else ""
    return list(dict.fromkeys(line for line in answers.splitlines() if " " not in line))


def _create(store: Path) -> None:
    store.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=store.parent))
    for folder in ("objects", "refs", "whole"):
        (draft / folder).mkdir()
    (draft / "HEAD").write_text("ref: refs/heads/unborn\n")
    (draft / "config").write_text("[core]\n\trepositoryformatversion = 0\n\tbare = true\n[gc]\n\tauto = 0\n")
    with contextlib.suppress(OSError):  # another slot was first
        draft.rename(store)
    remove(draft)
