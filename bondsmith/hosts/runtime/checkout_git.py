"""The throwaway `.git` of a Gate's checkout, and whether a run has read it.

Every git command, and every library, opens HEAD or a ref first. So the times of last access of those few files tell
whether a result can depend on the history. Where the file system keeps no such times, every run counts as a reader.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bondsmith.base.files import is_folder_in, remove, small_text
from bondsmith.git import gitdir

from .store import git

# The repo is its own remote, so that `git fetch origin main` and `git submodule update` succeed with no network.
_SETTINGS = {
    "remote.origin.url": ".",
    "remote.origin.fetch": "+refs/heads/*:refs/remotes/origin/*",
    "submodule.active": ".",
}


def write(checkout: Path, store: str, wanted: gitdir.GitFolder) -> None:
    """Gives the checkout's tree, and each submodule in it, a `.git` in which nothing is modified."""
    tree, modules = checkout / "tree", wanted["submodules"]
    index = _index(checkout, store, "", wanted["tree"]) if modules else checkout / "index"
    remove(tree / ".git")
    gitdir.create_borrowing(tree / ".git", Path(store), wanted["head"], index, _SETTINGS)
    for name, content in wanted["files"].items():
        (tree / ".git" / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / ".git" / name).write_bytes(content)
    for path, commit in modules.items():
        if is_folder_in(tree, path):
            remove(folder := tree / path / ".git")
            gitdir.create_borrowing(folder, Path(store), commit, _index(checkout, store, path, commit), _SETTINGS)
            if shallow := wanted["files"].get("shallow"):
                (folder / "shallow").write_bytes(shallow)


def remove_from_submodules(checkout: Path, paths: Iterable[str]) -> None:
    for path in paths:
        if is_folder_in(checkout / "tree", path):
            remove(checkout / "tree" / path / ".git")


def _index(checkout: Path, store: str, path: str, tree: str) -> Path:
    """Returns an index in which submodules are commits. In the checkout's own they are folders."""
    index = checkout / f"index-{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}"
    for command in (("read-tree", "--reset", tree), ("update-index", "-q", "--ignore-submodules", "--refresh")):
        git(store, *command, GIT_WORK_TREE=checkout / "tree" / path, GIT_INDEX_FILE=index)
    return index


def watch(checkout: Path) -> dict[str, list[int]]:
    """Marks the refs as never read, and returns what `was_read` needs."""
    folder = checkout / "tree/.git"
    with suppress(OSError):
        refs = [os.path.relpath(file, folder) for file in folder.glob("refs/**/*") if file.is_file()]
        names = [name for name in ("HEAD", "packed-refs", "config", *refs) if os.path.lexists(folder / name)]
        for name in names if is_folder_in(checkout, "tree/.git") else ():
            os.utime(folder / name, ns=(0, (folder / name).lstat().st_mtime_ns), follow_symlinks=False)
        if small_text(folder / "config") and (folder / "config").lstat().st_atime_ns:  # so a read does leave a trace
            return {name: _state(folder / name) for name in names if name != "config"}
    return {}


def was_read(checkout: Path, watched: dict[str, list[int]]) -> bool:
    return not watched or any(_state(checkout / "tree/.git" / name) != state for name, state in watched.items())


def _state(file: Path) -> list[int]:
    with suppress(OSError):
        found = file.lstat()
        return [found.st_ino, found.st_atime_ns, found.st_ctime_ns]
    return []
