"""A repo's `[setup]` and what is borrowed from the user, in a Gate's checkout or a Worker's clone."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from bondsmith.base.errors import BadInput
from bondsmith.config.repo import RepoConfig, Setup
from bondsmith.gates.user_deps.links import UserDeps, find_user_deps
from bondsmith.git.store import Store
from bondsmith.hosts.port import Ending

SHELL = ("/bin/sh", "-c")
MAX_COPIED_FILES = 500_000
MAX_HASHED_BYTES = 2**20


@dataclass(frozen=True)
class TreeSetup:
    """All that a tree is given besides its own files."""

    setup: Setup
    source: Path | None  # the user's checkout
    copied: tuple[str, ...]
    loan: UserDeps
    basis: str

    def stamp(self, local: bool) -> str:
        """Changes when the set-up must be made again. Only this machine can borrow."""
        return digest(self.basis, self.loan.signature if local else "")

    @property
    def lasts(self) -> bool:
        """Whether it is costly enough to be made only once."""
        return bool(self.setup.run or self.copied != self.copied_files)

    @property
    def copied_files(self) -> tuple[str, ...]:
        """These are cheap enough to copy before each run, in case the last one changed them."""
        return tuple(path for path in self.copied if self.source and (self.source / path).is_file())


async def tree_setup(store: Store, config: RepoConfig, tree: str, env: Mapping[str, str], mark: str) -> TreeSetup:
    setup, source = config.setup, store.origin.working_tree
    found = sorted({path for pattern in setup.copied for path in _matches(source, pattern)}) if source else []
    copied = tuple(path for path in found if store.read(tree, path) is None)  # the tree's own files always win
    contents = [list(_contents(source / path)) for path in copied] if source else []
    basis = digest(setup.run, setup.env, setup.keep, list(_watched(store, setup, tree)), copied, contents)
    return TreeSetup(setup, source, copied, await find_user_deps(store.origin, config, env, mark), basis)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def describe(ending: Ending, limit: float) -> str:
    match ending.how:
        case "exited":
            return f"exited with {ending.code}"
        case "timeout" | "silent":
            return f"was ended at its time limit of {limit:g} s"
        case "signalled":
            return f"was ended by signal {ending.code}" if ending.code else "was killed"
        case "no_program":
            return "could not be started"


def _matches(source: Path, pattern: str) -> Iterator[str]:
    paths = [source / pattern] if (source / pattern).exists() else source.glob(pattern)
    relative = (path.relative_to(source) for path in paths if path.is_file() or path.is_dir())
    return (path.as_posix() for path in relative if path.parts[:1] not in ((), (".git",)))


def _contents(path: Path) -> Iterator[object]:
    """Enough to tell that it changed. A folder may be large, so its files are not read."""
    if path.is_file() and path.stat().st_size <= MAX_HASHED_BYTES:
        yield hashlib.sha256(path.read_bytes()).hexdigest()
        return
    files = [path] if path.is_file() else (Path(top, name) for top, _, names in os.walk(path) for name in names)
    for count, file in enumerate(files):
        if count == MAX_COPIED_FILES:
            what = f"{path} has more than the limit of {MAX_COPIED_FILES} files"
            raise BadInput(what, where="setup.copy", fix="make it with setup.run instead")
        found = file.lstat()
        yield found.st_size, found.st_mtime_ns


def _watched(store: Store, setup: Setup, tree: str) -> Iterator[object]:
    globs = [pattern for pattern in setup.when_changed if set(pattern) & set("*?[")]
    for path in setup.when_changed:
        entry = store.entry(tree, path)
        yield tree if path == "." else entry and entry.oid
    for path, entry in store.files(tree).items() if globs else ():
        if any(fnmatchcase(path, glob) or fnmatchcase(path, glob.replace("**/", "")) for glob in globs):
            yield path, entry.oid
