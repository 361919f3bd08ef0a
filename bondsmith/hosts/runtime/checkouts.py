"""Warm checkouts for Gates. Each is a numbered folder beside its git store.

tree/    the files, with a throwaway `.git` (`checkout_git`)
out/     the report; new for each run
kept/    what is made for it outside the tree, and stays as long as its set-up does
index, notes.json, kept.json, copies/    out of the Gate's reach
NAME/    each repo that it uses, which stays as long as its set-up does (`beside`)

What outlives a run is put back before the next. Only the set-up, and a run that `accept` is called for, add to it. The
notes name the trees of those, and the checkout is set up anew for a caller that does not accept them all. They also say
whether the last run left the tree's own files `whole`, and whether it left the checkout `clean`, with nothing added.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

from bondsmith.base.files import remove, rewrite
from bondsmith.git import gitdir

from . import checkout_git
from .kept_files import KeptFiles
from .lease import HostError, Lease
from .sandbox.policy import OWN_CACHES
from .store import git

MAX_TOUCHED = 50_000
MAX_NAMED = 20  # paths in one command line, to spare git a walk through the whole tree
_BYTECODE = ("__pycache__/", "*.pyc")


class Wanted(TypedDict):
    """What a caller asks of a checkout, besides its tree."""

    keep: Sequence[str]
    stamp: str  # of its set-up
    accepted: Sequence[str]  # the trees that may have written what it keeps
    fresh: str  # if not empty, it must have been set up under this same id
    tags: str  # a digest. A set-up that has read `.git`, as for a version number, serves only while it is the same
    conversions: str  # a digest. With another, every file of the tree is written again


class Claimed(TypedDict):
    folder: str
    is_set_up: bool
    made: list[str]  # by the set-up
    warmed: list[str]  # the names that `accept` was given since


class Finished(TypedDict):
    touched: list[str]
    read_history: bool
    set_up_read_history: bool


class Checkout:
    def __init__(self, folder: Path, store: str) -> None:
        self.folder, self.store, self.tree = folder, store, folder / "tree"
        self.kept_files = KeptFiles(folder)
        try:
            self.notes: dict[str, Any] = json.loads((folder / "notes.json").read_bytes())
        except (OSError, ValueError):
            self.notes = {}

    def note(self, **changes: object) -> None:
        if any(name not in self.notes or self.notes[name] != value for name, value in changes.items()):
            self.notes.update(changes)
            rewrite(self.folder / "notes.json", json.dumps(self.notes))

    def git(self, *args: str) -> str:
        return git(self.store, *args, GIT_WORK_TREE=self.tree, GIT_INDEX_FILE=self.folder / "index")

    def listed(self, *options: str, exclude: Sequence[str] = ()) -> list[str]:
        return self.git("ls-files", "-z", *(f"--exclude={each}" for each in exclude), *options).split("\0")[:-1]

    def kept(self) -> list[str]:
        """Returns patterns of all that outlives a run: what the config keeps, and what the set-up made."""
        return [*self.notes["keep"], *("/" + re.sub(r"([^\w/])", r"\\\1", path) for path in self.notes["made"])]

    def tracked_among_kept(self) -> str:
        """Digests the tree's files in kept folders. If they change, the set-up must run again."""
        rows = self.listed("--stage", "--cached", "--ignored", exclude=self.kept()) if self.kept() else []
        return hashlib.sha256(os.fsencode("".join(rows))).hexdigest()

    def untracked(self, *options: str, exclude: Sequence[str] = ()) -> list[str]:
        """Lists the topmost untracked files and folders, from the checkout's folder."""
        found = self.listed("--others", "--directory", *options, exclude=exclude) if self.kept() else []
        return [f"{self.tree.name}/{path.rstrip('/')}" for path in found]

    def move_to(self, tree: str, wanted: Wanted) -> bool:
        """Leaves exactly this tree and what is kept. Returns False if nothing was, so that it needs its set-up."""
        was, set_up = dict(self.notes), _is_set_up(self.notes, wanted)
        self.note(tree=tree, whole=False, clean=False)
        if set_up and not was["clean"]:
            self.git("clean", "-ffdxq", *(f"--exclude={each}" for each in self.kept()))
        if was.get("tree") != tree or not was.get("whole"):
            # From a tree that is known to be whole, git need look only at the files that differ.
            self.git("read-tree", "--reset", "-u", *([was["tree"]] if was.get("whole") else []), tree)
            set_up = set_up and self.tracked_among_kept() == was["tracked"]
        if was and was.get("conversions") != wanted["conversions"]:
            (self.folder / "index").unlink()  # git writes no file that its index shows as unchanged
            self.git("read-tree", "--reset", "-u", tree)
        self.note(conversions=wanted["conversions"])
        if set_up and not (set_up := self.kept_files.restore(["kept", *self.untracked()])):
            self.note(copy_all=True)  # its Gates write to what the set-up made, and may well do so in each run
        if not set_up:
            self.note(stamp=None, keep=list(wanted["keep"]), made=[], writers=[], warmed=[])
            for name in ("kept", *was.get("beside", ())):
                remove(self.folder / name)
            self.kept_files.forget()
            if was:
                self.git("clean", "-ffdxq")
        return set_up

    def start_over(self) -> None:
        remove(self.folder)
        self.tree.mkdir(parents=True)
        self.notes = {}

    def make_ready(self, tree: str, history: gitdir.GitFolder, wanted: Wanted) -> bool:
        checkout_git.remove_from_submodules(self.folder, self.notes.get("submodules", ()))
        set_up = self.move_to(tree, wanted)
        self.note(submodules=list(history["submodules"]))
        checkout_git.write(self.folder, self.store, history)
        self.note(watched=checkout_git.watch(self.folder))
        return set_up

    def history_was_read(self) -> bool:
        return checkout_git.was_read(self.folder, self.notes["watched"])


def _is_set_up(notes: dict[str, Any], wanted: Wanted) -> bool:
    same = (notes.get("stamp"), notes.get("keep")) == (wanted["stamp"], list(wanted["keep"]))
    is_accepted = "writers" in notes and set(notes["writers"]) <= set(wanted["accepted"])
    has_tags = notes.get("tags") in ("", wanted["tags"])
    return same and is_accepted and has_tags and wanted["fresh"] in ("", notes.get("fresh"))


def claim(lease: Lease, store: str, tree: str, history: gitdir.GitFolder, wanted: Wanted) -> Claimed:
    """Returns a checkout of the tree for this lease alone."""
    folder = Path(store).with_name("checkouts")
    warm = {int(each.name): Checkout(each, store).notes for each in folder.glob("*") if each.name.isdigit()}
    best = sorted(warm, key=lambda n: (not _is_set_up(warm[n], wanted), warm[n].get("tree") != tree, n))
    return switch(lease, store, str(folder / str(lease.claim(folder, best))), tree, history, wanted)


def switch(lease: Lease, store: str, folder: str, tree: str, history: gitdir.GitFolder, wanted: Wanted) -> Claimed:
    """Makes a checkout that the lease has claimed ready for a run on a tree."""
    checkout = Checkout(Path(folder), store)
    try:
        if not checkout.notes or checkout.tree.is_symlink() or (checkout.folder / "kept").is_symlink():
            checkout.start_over()
        set_up = checkout.make_ready(tree, history, wanted)
    except (HostError, OSError, ValueError):  # git cannot undo everything, such as a read-only folder or a stale lock
        checkout.start_over()
        set_up = checkout.make_ready(tree, history, wanted)
    remove(checkout.folder / "out")
    for part in ("out", "kept"):
        (checkout.folder / part).mkdir(exist_ok=True)
    return {"folder": folder, "is_set_up": set_up, "made": checkout.notes["made"], "warmed": checkout.notes["warmed"]}


def note_set_up(lease: Lease, store: str, folder: str, wanted: Wanted, writer: str, did_anything: bool) -> Claimed:
    """Keeps what the set-up made from now on, and undoes what it did to the tree's own files.

    `writer` is the tree that it ran on, or empty if no command ran.
    """
    checkout, made = Checkout(Path(folder), store), []
    tags = wanted["tags"] if writer and checkout.history_was_read() else ""
    if did_anything:
        checkout.git("read-tree", "--reset", "-u", checkout.notes["tree"])
        made = [path.rstrip("/") for path in checkout.listed("--others", "--directory", exclude=_BYTECODE)]
    roots = ["kept", *(f"{checkout.tree.name}/{path}" for path in made)]
    checkout.kept_files.record(roots, copy_all=checkout.notes.get("copy_all", False))
    checkout.note(made=made, writers=[writer] if writer else [], fresh=wanted["fresh"])
    checkout.note(tags=tags, watched=checkout_git.watch(checkout.folder))
    checkout.note(stamp=wanted["stamp"], tracked=checkout.tracked_among_kept())
    return {"folder": folder, "is_set_up": True, "made": made, "warmed": []}


def accept(lease: Lease, store: str, folder: str, writer: str, name: str) -> None:
    """Keeps what a run on the tree `writer` has left in the caches, and in the folders that the config keeps."""
    checkout = Checkout(Path(folder), store)
    notes = dict(checkout.notes)
    roots = checkout.untracked("--ignored", exclude=notes["keep"]) if notes["keep"] else []
    checkout.note(stamp=None)  # in case this is cut off
    changed = checkout.kept_files.accept([*roots, f"kept/{OWN_CACHES}"])
    writers = {*notes["writers"], writer} if changed else notes["writers"]
    checkout.note(stamp=notes["stamp"], writers=sorted(writers), warmed=sorted({*notes["warmed"], name}))


def finish(lease: Lease, store: str, folder: str, caches: Sequence[str]) -> Finished:
    checkout = Checkout(Path(folder), store)
    remove(checkout.folder / "out")  # the report may hold secrets
    read, by_set_up = checkout.history_was_read(), bool(checkout.notes["tags"])
    return {"touched": _touched(checkout, caches), "read_history": read, "set_up_read_history": by_set_up}


def _touched(checkout: Checkout, caches: Sequence[str]) -> list[str]:
    """Returns the files that a run changed, deleted or added, but for caches. The tree's .gitignore does not count."""
    # This goes by each file's state, so a new mode or time counts too. A `.gitattributes` changes what git sees.
    altered = checkout.git("diff-files", "-z", "--name-only", "--ignore-submodules=dirty")
    added = checkout.listed("--others", "--directory", exclude=checkout.kept())
    is_whole = not altered and not any(path.lower().endswith(".gitattributes") for path in added)
    checkout.note(whole=is_whole, clean=is_whole and not added)  # so the next run need not look again
    if checkout.notes["clean"]:
        return []
    only_there = [f":(literal){path}" for path in added] if len(added) <= MAX_NAMED else []
    options = ("--others", "--", *only_there) if is_whole else ("--others", "--modified")
    changed = checkout.listed(*options, exclude=[*checkout.kept(), *caches, *_BYTECODE])
    return sorted(set(changed), key=lambda path: (path.count("/"), path))[:MAX_TOUCHED]
