"""Packs a Worker's folders on one side of a link, and unpacks them on the other.

A clone is sent as its `.git`, which holds only the Worker's own objects, and the files that differ from a base commit
that both stores have. Of the ignored files, only those that a Worker wrote travel, and only home. What the user does
in the clone at home meanwhile is set aside before the Worker's comes back. Git never runs under the clone's config.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from bondsmith.base.files import MARKS_A_CACHE, MAX_TEXT_BYTES, is_real_folder, remove
from bondsmith.git.gitdir import ALTERNATES, alternates

from .files import archive, extract, place_for, read_part
from .lease import HostError, Lease
from .store import git, present

MIRROR_SECONDS = 7 * 24 * 3600  # how long the clones of a Feature stay on a host after its last Worker
MAX_IGNORED_BYTES = 2**30
BASE = ".git/bondsmith-base"
_NOT_SENT = re.compile(r"\.git/(hooks|bondsmith|config|objects/info/alternates)(/|$)")
Stamps = dict[str, list[int]]  # by path: size, time in nanoseconds and inode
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
    files = [Path(folder, BASE), *(dot_git / name for name in (head, "HEAD", "MERGE_HEAD", "logs/HEAD", "packed-refs"))]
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
        paths = _changed(lease, folder, store, base)
        gone = [path for path in paths if not _exists_inside(folder, path)]
        existing = [path for path in paths if path not in gone]
        return archive(lease, folder, [".git", *existing], lambda name: not _NOT_SENT.match(name)), gone


def unpack(
    lease: Lease, folder: str, store: str, base: str, packed: str, gone: list[str], config: str, at_home: bool = False
) -> None:
    """Makes the folder as it was packed. At home, a file also stays if only a later `.gitignore` ignores it."""
    with _ONE_AT_A_TIME:
        root = Path(folder)
        if not is_real_folder(root):
            place_for(lease.home, str(root.relative_to(lease.home))).mkdir()
        for ancestor in root.relative_to(lease.home).parents:
            os.utime(lease.home / ancestor)  # so that `remove_old_mirrors` leaves it
        if store:
            run = _git_in(lease, folder, store)
            reset, clean = ("read-tree", "--reset", "-u", base), ("clean", "-fdq")
            for command in (clean, reset) if at_home else (reset, clean):
                run(*command)
        for path in gone if store else _plain_entries(folder):
            if _exists_inside(folder, path):
                place_for(root, path)
        extract(lease, packed, folder)
        if store:
            texts = {".git/config": config, f".git/{ALTERNATES}": alternates(Path(store)), BASE: base}
            for path, text in texts.items():
                place_for(root, path).write_bytes(os.fsencode(text))


def note_work(lease: Lease, folder: str, store: str, base: str) -> str:
    """Notes a clone's files and commits as they are sent, in a scratch file for `set_aside_edits`."""
    return _noted(lease, _work(lease, folder, store, base))


def set_aside_edits(lease: Lease, folder: str, store: str, base: str, noted: str, ignored: Stamps, to: str) -> None:
    """Copies what was written in a clone since `note_work`.

    `ignored` is from `pack_ignored`. A file here of such a name is copied too, unless the Worker began with the same.
    """
    root = Path(folder)
    if not is_real_folder(root):
        return
    edited = _since(_read(noted), _work(lease, folder, store, base))
    files = {name for name in edited if not name.startswith(".git/")}
    unseen = {name for name, stamp in _stamps(folder, ignored) if not _is_copy(stamp, ignored.get(name, []))}
    for name in files | unseen:
        _copy_beside(root / name, Path(to), name)
    if len(files) < len(edited):  # under its own name, it would be put back over the Worker's
        _copy_beside(root / ".git", Path(to), ".git-kept")


def note_ignored(lease: Lease, folder: str, store: str, base: str, caches: list[str]) -> str:
    """Notes a clone's ignored files before a Worker starts, in a scratch file for `pack_ignored`."""
    return _noted(lease, _ignored(lease, folder, store, base, caches))


def pack_ignored(lease: Lease, folder: str, store: str, base: str, caches: list[str], noted: str) -> tuple[str, Stamps]:
    """Returns an archive of the ignored files that were written since, smallest first, and what each was before."""
    now, names, room = _ignored(lease, folder, store, base, caches), [], MAX_IGNORED_BYTES
    before = _read(noted)
    for name in sorted(_since(before, now), key=now.__getitem__):
        if (room := room - now[name][0]) >= 0:
            names.append(name)
    return archive(lease, folder, names), {name: before.get(name, []) for name in names}


def _changed(lease: Lease, folder: str, store: str, base: str) -> list[str]:
    """Lists the paths that differ from the base, but for ignored ones and submodules."""
    run = _git_in(lease, folder, store)
    staged = run("diff-index", "--cached", "--name-only", "-z", base)
    run("read-tree", "--reset", base)
    changed = run("ls-files", "-z", "--modified", "--others", "--exclude-standard")
    return sorted({path.rstrip("/") for path in (staged + changed).split("\0")} - {"", *_submodules(store, base)})


def _work(lease: Lease, folder: str, store: str, base: str) -> Stamps:
    return dict(_stamps(folder, [".git/objects", ".git/refs", *_changed(lease, folder, store, base)]))


def _ignored(lease: Lease, folder: str, store: str, base: str, caches: list[str]) -> Stamps:
    if not is_real_folder(Path(folder)):
        return {}
    run = _git_in(lease, folder, store)
    run("read-tree", "--reset", base)
    listed = run("ls-files", "-z", "--others", *(f"--exclude={each}" for each in caches)).split("\0")
    names = {name.rstrip("/") for name in listed} - {"", *_changed(lease, folder, store, base)}
    folders = {parent for each in set(map(os.path.dirname, names)) for parent in (Path(each), *Path(each).parents)}
    marked = (each for each in folders if any(Path(folder, each, mark).exists() for mark in MARKS_A_CACHE))
    cached = tuple(f"{each}/" for each in marked)
    return dict(_stamps(folder, (name for name in names if not name.startswith(cached))))


def _stamps(folder: str, paths: Iterable[str]) -> Iterator[tuple[str, list[int]]]:
    """Yields each file and link at or below these paths, with its stamp. It follows no link."""
    for name in (name for name in paths if _exists_inside(folder, name)):
        if is_real_folder(path := Path(folder, name)):
            with contextlib.suppress(PermissionError):
                yield from _stamps(folder, [f"{name}/{inner}" for inner in os.listdir(path)])
        elif path.is_symlink() or (path.is_file() and os.access(path, os.R_OK)):
            found = path.lstat()
            yield name, [found.st_size, found.st_mtime_ns, found.st_ino]


def _noted(lease: Lease, stamps: Stamps) -> str:
    Path(file := lease.scratch_file()).write_text(json.dumps(stamps))
    return file


def _read(noted: str) -> Stamps:
    return dict(json.loads(Path(noted).read_text()))


def _is_copy(here: list[int], there: list[int]) -> bool:
    """An archive keeps a file's size, and its time to the second."""
    return bool(there) and (here[0], here[1] // 10**9) == (there[0], there[1] // 10**9)


def _since(before: Stamps, now: Stamps) -> list[str]:
    return [name for name, stamp in now.items() if before.get(name) != stamp]


def _copy_beside(source: Path, folder: Path, name: str) -> None:
    """Copies to a name in a folder, and replaces no earlier copy."""
    while os.path.lexists(folder / name):
        name += "~"
    folder.mkdir(parents=True, exist_ok=True)
    if is_real_folder(source):
        shutil.copytree(source, place_for(folder, name), symlinks=True)
    else:
        shutil.copy2(source, place_for(folder, name), follow_symlinks=False)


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
    return os.fsdecode(read_part(lease, path, 0, MAX_TEXT_BYTES) or b"")
