"""A Worker's folders, packed on one side of a link and unpacked on the other.

A clone travels as its `.git`, which holds only the Worker's own objects, and the files that differ from a base commit
that both stores have. Ignored files stay where they are. Git never runs under the clone's config.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import threading
from collections.abc import Callable
from pathlib import Path

from . import archives, objects
from .files import place_for, read_part, remove
from .gitcall import git
from .lease import Lease, LeaseFailed

BASE = ".git/bondsmith-base"
_STAYS = re.compile(r"\.git/(hooks|bondsmith|config|objects/info/alternates)(/|$)")
_ONE_AT_A_TIME = threading.Lock()  # Workers side by side may share a clone


def survey(lease: Lease, folder: str, stores: list[str]) -> list[tuple[str, str, list[str]]]:
    """A folder and each clone in it, outermost first: its path, and for a clone its store and commits, base first."""
    if not (borrowed := _text(lease, f"{folder}/.git/objects/info/alternates")):
        inner = sorted(path.parent for path in Path(folder).glob("*/.git") if not path.parent.is_symlink())
        return [(folder, "", []), *(each for clone in inner for each in survey(lease, str(clone), stores))]
    store, dot_git = os.path.dirname(borrowed.strip()), Path(folder, ".git")
    if store not in stores:  # git would run under the config of whatever a Worker named here
        raise LeaseFailed(f"{folder} no longer borrows from its store")
    head = _text(lease, f"{dot_git}/HEAD").removeprefix("ref: ").strip()
    files = [Path(folder, BASE), *(dot_git / name for name in (head, "HEAD", "MERGE_HEAD", "logs/HEAD"))]
    text = " ".join(_text(lease, str(file)) for file in (*files, *dot_git.glob("refs/**/*")))
    if not (commits := objects.present(store, re.findall(r"\b[0-9a-f]{40}\b", text))):
        raise LeaseFailed(f"{folder} is on no commit that its store has")
    modules = [Path(folder, path) for path in _submodules(store, commits[0])]
    inner = [path for path in modules if (path / ".git").is_dir() and not path.is_symlink()]
    return [(folder, store, commits), *(each for module in inner for each in survey(lease, str(module), stores))]


def pack(lease: Lease, folder: str, store: str, base: str) -> tuple[str, list[str]]:
    """An archive, and the paths to delete. With no store it is a plain folder, less the clones in it."""
    with _ONE_AT_A_TIME:
        if not os.path.isdir(folder) or os.path.islink(folder):
            return archives.write(lease, folder, []), []
        if not store:
            return archives.write(lease, folder, _plain_entries(folder)), []
        here, modules = _git_in(lease, folder, store), _submodules(store, base)
        staged = here("diff-index", "--cached", "--name-only", "-z", base)
        here("read-tree", "--reset", base)
        changed = here("ls-files", "-z", "--modified", "--others", "--exclude-standard")
        paths = sorted({path.rstrip("/") for path in (staged + changed).split("\0")} - {"", *modules})
        gone = [path for path in paths if not _is_reached(folder, path)]
        present = [path for path in paths if path not in gone]
        return archives.write(lease, folder, [".git", *present], lambda name: not _STAYS.match(name)), gone


def unpack(lease: Lease, folder: str, store: str, base: str, archive: str, gone: list[str], config: str) -> None:
    with _ONE_AT_A_TIME:
        root = Path(folder)
        if root.is_symlink() or not root.is_dir():
            place_for(lease.home, str(root.relative_to(lease.home))).mkdir()
        for ancestor in root.relative_to(lease.home).parents:
            os.utime(lease.home / ancestor)  # which keeps it from being forgotten as old
        if store:
            here = _git_in(lease, folder, store)
            here("read-tree", "--reset", "-u", base)
            here("clean", "-fdq")
        for path in gone if store else _plain_entries(folder):
            if _is_reached(folder, path):
                place_for(root, path)
        archives.extract(lease, archive, folder)
        if store:
            texts = {".git/config": config, ".git/objects/info/alternates": f"{store}/objects\n", BASE: base}
            for path, text in texts.items():
                place_for(root, path).write_bytes(os.fsencode(text))


def config_of(lease: Lease, folder: str) -> str:
    return _text(lease, f"{folder}/.git/config")


def _git_in(lease: Lease, folder: str, store: str) -> Callable[..., str]:
    """With a copy of the clone's index, which spares git from reading every file."""
    index, own = lease.scratch_file(), f"{folder}/.git/index"

    def here(*args: str) -> str:
        return git(store, *args, GIT_WORK_TREE=folder, GIT_INDEX_FILE=index)

    if read_part(lease, own, 0, 1):
        with contextlib.suppress(LeaseFailed):
            shutil.copy2(own, index)
            here("ls-files", "--unmerged")
            return here
    remove(Path(index))
    return here


def _submodules(store: str, commit: str) -> list[str]:
    rows = git(store, "ls-tree", "-r", "-d", "-z", commit).split("\0")
    return [row.partition("\t")[2] for row in rows if row.startswith("160000")]


def _plain_entries(folder: str) -> list[str]:
    return [name for name in os.listdir(folder) if not os.path.isdir(os.path.join(folder, name, ".git"))]


def _is_reached(folder: str, path: str) -> bool:
    """Whether it is there, with no link on the way."""
    parent = os.path.dirname(os.path.join(folder, path))
    return os.path.lexists(os.path.join(folder, path)) and os.path.realpath(parent) == parent


def _text(lease: Lease, path: str) -> str:
    return os.fsdecode(read_part(lease, path, 0, 2**20) or b"")
