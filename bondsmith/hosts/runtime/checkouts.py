"""Warm checkouts for Gates. Each is a numbered folder beside its git store.

tree/    the files, with a throwaway `.git` for tests that call git
out/     the report; new for each run
kept/    what is made for it outside the tree, and stays as long as its set-up does
index, notes.json    out of the Gate's reach
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bondsmith.base.files import remove
from bondsmith.git import gitdir

from .lease import HostError, Lease
from .store import git

MAX_TOUCHED = 50_000
_BYTECODE = ("__pycache__/", "*.pyc")
_AUTHOR = "Bondsmith <bondsmith@localhost> 1000000000 +0000"


class Checkout:
    def __init__(self, folder: Path, store: str) -> None:
        self.folder, self.store, self.tree = folder, store, folder / "tree"
        try:
            self.notes: dict[str, Any] = json.loads((folder / "notes.json").read_bytes())
        except (OSError, ValueError):
            self.notes = {}

    def note(self, **changes: object) -> None:
        self.notes.update(changes)
        (self.folder / "notes.json").write_text(json.dumps(self.notes))

    def git(self, *args: str) -> str:
        return git(self.store, *args, GIT_WORK_TREE=self.tree, GIT_INDEX_FILE=self.folder / "index")

    def listed(self, *options: str, exclude: Sequence[str] = ()) -> list[str]:
        return self.git("ls-files", "-z", *options, *(f"--exclude={each}" for each in exclude)).split("\0")[:-1]

    def kept(self) -> list[str]:
        """Returns patterns of all that outlives a run: what the config keeps, and what the set-up made."""
        return [*self.notes["keep"], *("/" + re.sub(r"([^\w/])", r"\\\1", path) for path in self.notes["made"])]

    def tracked_among_kept(self) -> str:
        """Digests the tree's files in kept folders. If they change, the set-up must run again."""
        rows = self.listed("--stage", "--cached", "--ignored", exclude=self.kept()) if self.kept() else []
        return hashlib.sha256(os.fsencode("".join(rows))).hexdigest()

    def is_set_up(self, keep: Sequence[str], stamp: str) -> bool:
        same = (self.notes.get("stamp"), self.notes.get("keep")) == (stamp, list(keep))
        return same and all(os.path.lexists(self.tree / path) for path in self.notes["made"])

    def move_to(self, tree: str, keep: Sequence[str], stamp: str) -> bool:
        """Leaves exactly this tree and what is kept. Returns False if nothing was, so that it needs its set-up."""
        was, set_up = dict(self.notes), self.is_set_up(keep, stamp)
        self.note(tree=tree, clean=False)
        if set_up and not was["clean"]:
            self.git("clean", "-ffdxq", *(f"--exclude={each}" for each in self.kept()))
        if was.get("tree") != tree or not was["clean"]:
            # From a tree that is known to be whole, git need look only at the files that differ.
            self.git("read-tree", "--reset", "-u", *([was["tree"]] if was.get("clean") else []), tree)
            set_up = set_up and self.tracked_among_kept() == was["tracked"]
        if not set_up:
            self.note(stamp=None, keep=list(keep), made=[])
            remove(self.folder / "kept")
            if was:
                self.git("clean", "-ffdxq")
        return set_up

    def start_over(self) -> None:
        remove(self.folder)
        self.tree.mkdir(parents=True)
        self.notes = {}

    def renew_git_folder(self, tree: str) -> None:
        """Writes a `.git` with one commit and no history, since a result must depend on nothing but the tree."""
        body = f"tree {tree}\nauthor {_AUTHOR}\ncommitter {_AUTHOR}\n\nThe tree under test\n".encode()
        commit, path, content = gitdir.loose_object("commit", body)
        remove(folder := self.tree / ".git")
        gitdir.create_borrowing(folder, Path(self.store), commit, self.folder / "index", {})
        (folder / path).parent.mkdir()
        (folder / path).write_bytes(content)


def claim(lease: Lease, store: str, tree: str, keep: Sequence[str], stamp: str) -> tuple[str, bool]:
    """Returns a checkout of the tree for this lease alone, and whether it has had the set-up with this stamp."""
    folder = Path(store).with_name("checkouts")
    warm = {int(each.name): Checkout(each, store).notes for each in folder.glob("*") if each.name.isdigit()}
    best = sorted(warm, key=lambda n: (warm[n].get("stamp") != stamp, warm[n].get("tree") != tree, n))
    checkout = Checkout(folder / str(lease.claim(folder, best)), store)
    try:
        if not checkout.notes or checkout.tree.is_symlink():
            checkout.start_over()
        set_up = checkout.move_to(tree, keep, stamp)
    except (HostError, OSError):  # git cannot undo everything, such as a read-only folder or a stale lock
        checkout.start_over()
        set_up = checkout.move_to(tree, keep, stamp)
    checkout.renew_git_folder(tree)
    remove(checkout.folder / "out")
    for part in ("out", "kept"):
        (checkout.folder / part).mkdir(exist_ok=True)
    return str(checkout.folder), set_up


def note_set_up(lease: Lease, store: str, folder: str, stamp: str, did_anything: bool) -> None:
    """Keeps what the set-up made from now on, and undoes what it did to the tree's own files."""
    checkout = Checkout(Path(folder), store)
    if did_anything:
        checkout.git("read-tree", "--reset", "-u", checkout.notes["tree"])
        checkout.note(made=[path.rstrip("/") for path in checkout.listed("--others", "--directory", exclude=_BYTECODE)])
    checkout.note(stamp=stamp, tracked=checkout.tracked_among_kept())


def finish(lease: Lease, store: str, folder: str, caches: Sequence[str]) -> list[str]:
    """Returns the files that a run changed, deleted or added, but for caches. The tree's .gitignore does not count."""
    checkout = Checkout(Path(folder), store)
    remove(checkout.folder / "out")  # the report may hold secrets
    if not checkout.listed("--modified", "--others", "--directory", exclude=checkout.kept()):
        checkout.note(clean=True)  # so the next run need not look again
        return []
    changed = checkout.listed("--modified", "--others", exclude=[*checkout.kept(), *caches, *_BYTECODE])
    return sorted(set(changed), key=lambda path: (path.count("/"), path))[:MAX_TOUCHED]
