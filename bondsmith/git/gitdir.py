"""Writes git directories as plain files: those of stores, of clones and of Gate checkouts."""

from __future__ import annotations

import hashlib
import os
import shutil
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from bondsmith.base import atomic
from bondsmith.base.files import small_text
from bondsmith.git import conversions
from bondsmith.git.plumbing import config_text, quoted

ALTERNATES = "objects/info/alternates"
_SETTINGS = {"core.repositoryformatversion": "0", "gc.auto": "0", "maintenance.auto": "false"}


class GitFolder(TypedDict):
    """What a Gate's `.git` holds besides its index and config."""

    head: str
    tree: str  # that of HEAD
    files: dict[str, bytes]  # refs, and the objects that the store lacks
    submodules: dict[str, str]  # the commit of each that is checked out, by its path


def create_bare(git: Path, settings: Mapping[str, str]) -> None:
    _create(git, "ref: refs/heads/unborn", {"core.bare": "true", **settings}, durable=True)


def create_borrowing(git: Path, store: Path, head: str, index: Path, settings: Mapping[str, str]) -> None:
    """Writes the `.git` of a working tree, which borrows a store's objects and has no remote."""
    atomic.replace(git / ALTERNATES, os.fsencode(alternates(store)))
    shutil.copy2(index, git / "index")  # with its time, from which git tells whether it can trust the index
    _create(git, head, {"core.bare": "false", **conversions.lend(store, git), **settings}, durable=False)


def _create(git: Path, head: str, settings: Mapping[str, str], *, durable: bool) -> None:
    for folder in ("objects", "refs/heads"):
        (git / folder).mkdir(parents=True, exist_ok=True)
    atomic.replace(git / "config", os.fsencode(config_text({**_SETTINGS, **settings})), durable=durable)
    atomic.replace(git / "HEAD", os.fsencode(f"{head}\n"), durable=durable)


def loose_object(kind: str, data: bytes) -> tuple[str, str, bytes]:
    """Returns an object's id, and the path and content of its file in a git directory."""
    whole = f"{kind} {len(data)}\0".encode() + data
    oid = hashlib.sha1(whole, usedforsecurity=False).hexdigest()
    return oid, f"objects/{oid[:2]}/{oid[2:]}", zlib.compress(whole, 1)


def alternates(store: Path) -> str:
    """Returns the line that names a store's objects. It is quoted only if it must be, as few programs can read that."""
    objects = str(store / "objects")
    return (quoted(objects) if "\n" in objects else objects) + "\n"


def common_dir(working_tree: Path) -> Path:
    """Finds the git directory with a checkout's objects. A linked worktree and a submodule have theirs elsewhere."""
    git = working_tree / ".git"
    if link := small_text(git).removeprefix("gitdir: ").rstrip("\n"):
        git = working_tree / link
    return git / small_text(git / "commondir").rstrip("\n")
