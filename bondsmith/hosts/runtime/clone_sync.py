"""Packs a Worker's folders on one side of a link, and unpacks them on the other.

A clone is sent as its `.git`, which holds only the Worker's own objects, and the files that differ from a base commit
that both stores have. Ignored files stay where they are. Git never runs under the clone's config.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import threading
import time
from collections.abc import Callable
from pathlib import Path

from bondsmith.base.files import is_real_folder, remove
from bondsmith.git.gitdir import ALTERNATES, alternates

from .files import archive, extract, place_for, read_part
from .lease import HostError, Lease
from .store import git, present

MIRROR_SECONDS = 7 * 24 * 3600  # how long the clones of a Feature stay on a host after its last Worker
BASE = ".git/bondsmith-base"
_NOT_SENT = re.compile(r"\.git/(hooks|bondsmith|config|objects/info/alternates)(/|$)")
_ONE_AT_A_TIME = threading.Lock()  # Workers side by side may read the same folder


def survey(lease: Lease, folder: str, stores: list[str]) -> list[tuple[str, str, list[str], str]]:
    """Lists a folder and each clone in it, outermost first: path, store, commits (the base first) and config."""
    if not (borrowed := _text(lease, f"{folder}/.git/{ALTERNATES}")):
        inner = sorted(path.parent for path in Path(folder).glob("*/.git") if not path.parent.is_symlink())
        return [(folder, "", [], ""), *(each for clone in inner for each in survey(lease, str(clone), stores))]
    store, dot_git = os.path.dirname(borrowed.strip()), Path(folder, ".git")
    if store not in stores:  # git would run under the config of whatever a Worker named here
        raise HostError(f"{folder} no longer borrows from its store")
    head = _text(lease, f"{dot_git}/HEAD").removeprefix("ref: ").strip()
    files = [Path(folder, BASE), *(dot_git / name for name in (head, "HEAD", "MERGE_HEAD", "logs/HEAD"))]
    text = " ".join(_text(lease, str(file)) for file in (*files, *dot_git.glob("refs/**/*")))
    if not (commits := present(store, re.findall(r"\b[0-9a-f]{40}\b", text))):
        raise HostError(f"{folder} is on no commit that its store has")
    modules = [Path(folder, path) for path in _submodules(store, commits[0])]
    inner = [path for path in modules if (path / ".git").is_dir() and not path.is_symlink()]
    clone = (folder, store, commits, _text(lease, f"{dot_git}/config"))
    return [clone, *(each for module in inner for each in survey(lease, str(module), stores))]


def pack(lease: Lease, folder: str, store: str, base: str) -> tuple[str, list[str]]:
    """Returns an archive, and the paths to delete. With no store it packs a plain folder, without its clones."""
    with _ONE_AT_A_TIME:
        if not is_real_folder(Path(folder)):
            return archive(lease, folder, []), []
        if not store:
            return archive(lease, folder, _plain_entries(folder)), []
        run, modules = _git_in(lease, folder, store), _submodules(store, base)
        staged = run("diff-index", "--cached", "--name-only", "-z", base)
        run("read-tree", "--reset", base)
        changed = run("ls-files", "-z", "--modified", "--others", "--exclude-standard")
        paths = sorted({path.rstrip("/") for path in (staged + changed).split("\0")} - {"", *modules})
        gone = [path for path in paths if not _exists_inside(folder, path)]
        existing = [path for path in paths if path not in gone]
        return archive(lease, folder, [".git", *existing], lambda name: not _NOT_SENT.match(name)), gone


def unpack(lease: Lease, folder: str, store: str, base: str, packed: str, gone: list[str], config: str) -> None:
    with _ONE_AT_A_TIME:
        root = Path(folder)
        if not is_real_folder(root):
            place_for(lease.home, str(root.relative_to(lease.home))).mkdir()
        for ancestor in root.relative_to(lease.home).parents:
            os.utime(lease.home / ancestor)  # so that `remove_old_mirrors` leaves it
        if store:
            run = _git_in(lease, folder, store)
            run("read-tree", "--reset", "-u", base)
            run("clean", "-fdq")
        for path in gone if store else _plain_entries(folder):
            if _exists_inside(folder, path):
                place_for(root, path)
        extract(lease, packed, folder)
        if store:
            texts = {".git/config": config, f".git/{ALTERNATES}": alternates(Path(store)), BASE: base}
            for path, text in texts.items():
                place_for(root, path).write_bytes(os.fsencode(text))


def remove_old_mirrors(lease: Lease) -> None:
    for feature in lease.home.glob("mirrors/*/features/*"):
        with contextlib.suppress(OSError):
            if time.time() - feature.stat().st_mtime > MIRROR_SECONDS:
                remove(feature)


def _git_in(lease: Lease, folder: str, store: str) -> Callable[..., str]:
    """Returns a git for the folder, with a copy of the clone's index so that it need not read every file."""
    index, own = lease.scratch_file(), f"{folder}/.git/index"

    def run(*args: str) -> str:
        return git(store, *args, GIT_WORK_TREE=folder, GIT_INDEX_FILE=index)

    if read_part(lease, own, 0, 1):
        with contextlib.suppress(HostError):
            shutil.copy2(own, index)
            run("ls-files", "--unmerged")
            return run
    remove(Path(index))
    return run


def _submodules(store: str, commit: str) -> list[str]:
    rows = git(store, "ls-tree", "-r", "-d", "-z", commit).split("\0")
    return [row.partition("\t")[2] for row in rows if row.startswith("160000")]


def _plain_entries(folder: str) -> list[str]:
    return [name for name in os.listdir(folder) if not os.path.isdir(os.path.join(folder, name, ".git"))]


def _exists_inside(folder: str, path: str) -> bool:
    """Whether it is there, with no link on the way."""
    parent = os.path.dirname(os.path.join(folder, path))
    return os.path.lexists(os.path.join(folder, path)) and os.path.realpath(parent) == parent


def _text(lease: Lease, path: str) -> str:
    return os.fsdecode(read_part(lease, path, 0, 2**20) or b"")
