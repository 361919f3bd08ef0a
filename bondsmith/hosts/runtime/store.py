"""Runs git under a store's config, and copies objects from the home's store to a host's.

A host's store has an empty file in `whole/` for each tree or commit of which it has every object.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from bondsmith.base import atomic
from bondsmith.base.files import small_text
from bondsmith.git import conversions, gitdir
from bondsmith.git.plumbing import GIT, PACK, isolated_environment, revisions, unpack_command

from .lease import HostError, Lease

NEWEST = 16


def git(
    store: str, *args: str, stdin: bytes | IO[bytes] = b"", stdout: IO[bytes] | None = None, **variables: object
) -> str:
    try:
        done = subprocess.run(
            [*GIT, *args],
            cwd=str(variables.get("GIT_WORK_TREE", "/")),
            env=isolated_environment(GIT_DIR=store, **variables),
            input=stdin if isinstance(stdin, bytes) else None,
            stdin=None if isinstance(stdin, bytes) else stdin,
            stdout=stdout or subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except OSError as error:
        raise HostError(f"git could not be started: {error}") from None
    if done.returncode:
        raise HostError(f"git {args[0]} failed: {done.stderr.decode(errors='replace').strip()[-500:]}")
    return os.fsdecode(done.stdout or b"")


def missing(
    lease: Lease, store: str, wanted: Sequence[str], rules: conversions.Conversions, extent: str
) -> tuple[list[str], list[str]]:
    """Returns those that a host's store lacks, and the newest that it has. The last two are as in the home's store."""
    whole = Path(store, "whole")
    if not whole.is_dir():
        with atomic.new_folder(Path(store)) as draft:
            gitdir.create_bare(draft, {})
            (draft / whole.name).mkdir()
    conversions.save(Path(store), rules)
    if small_text(noted := Path(store, "extent")) != extent:
        for each in whole.iterdir():
            each.unlink(missing_ok=True)
        atomic.replace(noted, extent)
    if not (lacks := [oid for oid in wanted if not (whole / oid).exists()]):
        return [], []
    return lacks, [each.name for each in sorted(os.scandir(whole), key=lambda each: each.stat().st_mtime)[-NEWEST:]]


def pack(lease: Lease, store: str, wanted: Sequence[str], has: Sequence[str]) -> str:
    """Writes a pack of the wanted objects, without those that the other side has, and returns its path."""
    excluded = present(store, [*has, *(f"{oid}^{{tree}}" for oid in has)])
    with open(path := lease.scratch_file(), "wb") as file:
        # The store of a partial clone lacks the files of older commits.
        git(store, *PACK, "--delta-base-offset", "--missing=allow-any", stdin=revisions(wanted, excluded), stdout=file)
    return path


def unpack(lease: Lease, store: str, path: str, wanted: Sequence[str]) -> None:
    with open(path, "rb") as file:
        git(store, "-c", "core.fsync=objects", *unpack_command(file), stdin=file)
    now = time.time_ns()
    for place, oid in enumerate(wanted):  # the first count as the newest: after them may come thousands of tags
        Path(store, "whole", oid).touch()
        os.utime(Path(store, "whole", oid), ns=(now, now - place * 1000))


def lfs_objects(lease: Lease, store: str, commit: str) -> list[str]:
    """Lists the paths, in the store, of a commit's LFS objects that it has."""
    paths = {conversions.lfs_path(oid) for oid in conversions.lfs_pointers(Path(store), commit).values()}
    return sorted(path for path in paths if Path(store, path).exists())


def missing_lfs_objects(lease: Lease, store: str, paths: Sequence[str]) -> list[str]:
    if not shutil.which("git-lfs"):
        raise HostError("the repo keeps files in Git LFS, and this host has no git-lfs on its PATH")
    return [path for path in paths if not Path(store, path).exists()]


def add_lfs_object(lease: Lease, store: str, path: str, copy: str) -> None:
    Path(store, path).parent.mkdir(parents=True, exist_ok=True)
    with open(copy, "rb") as file:
        atomic.copy(file, Path(store, path))
    os.unlink(copy)


def present(store: str, names: Sequence[str]) -> list[str]:
    answers = git(store, "cat-file", "--batch-check=%(objectname)", stdin=revisions(names, ())) if names else ""
    return list(dict.fromkeys(line for line in answers.splitlines() if " " not in line))
