"""How git converts between a commit's bytes and a checkout's files: line ends, attributes and Git LFS.

The user's rules are kept in the store, under whose config every checkout and clone is written and compared. The one
filter among them is git-lfs, with no network and no sight of the files. Also runs on remote hosts.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
from functools import lru_cache
from pathlib import Path
from typing import TypedDict

from bondsmith.base import atomic
from bondsmith.base.files import small_text
from bondsmith.git.plumbing import GIT, config_text, isolated_environment

LFS_OBJECTS = "lfs/objects"
_FILE, _INCLUDED = "conversions.json", "conversions.config"
_ATTRIBUTES, _GLOBAL = "info/attributes", "info/global-attributes"
_OFFLINE = "-c lfs.url=file:///dev/null -c lfs.skipdownloaderrors=true -c lfs.fetchinclude= -c lfs.fetchexclude="
_LFS = f"git {_OFFLINE} lfs filter-process"
# Outside the sandbox it must not read a tree's `.lfsconfig`, which a Worker may have written.
_LFS_APART = f'unset GIT_WORK_TREE GIT_INDEX_FILE; mkdir -p "$GIT_DIR/lfs/empty" && cd "$GIT_DIR/lfs/empty" && {_LFS}'
_POINTER = re.compile(rb"([0-9a-f]{40}) blob \d+\nversion https://\S+\noid sha256:([0-9a-f]{64})\nsize \d+\n")
_POINTER_BYTES = range(120, 145)


class Conversions(TypedDict):
    settings: dict[str, str]  # core.autocrlf and core.eol
    attributes: str  # the checkout's own, which overrule the tree's
    global_attributes: str  # which the tree's overrule
    lfs: bool


NONE = Conversions(settings={}, attributes="", global_attributes="", lfs=False)


def load(store: Path) -> Conversions:
    saved: Conversions = json.loads(small_text(store / _FILE) or "null") or NONE
    return saved


def save(store: Path, wanted: Conversions) -> None:
    if load(store) == wanted:
        return
    atomic.replace(store / _INCLUDED, os.fsencode(config_text(_apply(store, wanted, str(store), _LFS_APART))))
    if (line := config_text({"include.path": _INCLUDED})) not in (config := small_text(store / "config")):
        atomic.replace(store / "config", os.fsencode(config + line), durable=True)
    atomic.replace(store / _FILE, json.dumps(wanted), durable=True)


def lend(store: Path, git: Path) -> dict[str, str]:
    """Writes a store's attributes into a working tree's `.git`, and returns the settings for its config."""
    return _apply(git, load(store), ".git", _LFS)


def _apply(git: Path, wanted: Conversions, named: str, lfs: str) -> dict[str, str]:
    for name, text in ((_ATTRIBUTES, wanted["attributes"]), (_GLOBAL, wanted["global_attributes"])):
        if text or (git / name).exists():
            atomic.replace(git / name, os.fsencode(text))
    settings = dict(wanted["settings"])
    if wanted["global_attributes"]:
        settings["core.attributesfile"] = f"{named}/{_GLOBAL}"
    if wanted["lfs"]:
        settings.update({"filter.lfs.process": lfs, "filter.lfs.required": "true"})
    return settings


def lfs_path(oid: str) -> str:
    return f"{LFS_OBJECTS}/{oid[:2]}/{oid[2:4]}/{oid}"


@lru_cache(16)
def lfs_pointers(store: Path, commit: str) -> dict[str, str]:
    """Returns the LFS object that each of a commit's pointer files names, by its path. It blocks."""

    def git(*args: str, stdin: bytes = b"") -> bytes:
        env = isolated_environment(GIT_DIR=store)
        return subprocess.run([*GIT, *args], env=env, input=stdin, capture_output=True, check=True).stdout

    rows = (row.partition("\t") for row in os.fsdecode(git("ls-tree", "-r", "-l", "-z", commit)).split("\0")[:-1])
    entries = ((path, *head.split()[2:]) for head, _, path in rows)
    blobs = {path: blob for path, blob, size in entries if size.isdigit() and int(size) in _POINTER_BYTES}
    contents = git("cat-file", "--batch", stdin="\n".join(blobs.values()).encode()) if blobs else b""
    named = {blob.decode(): oid.decode() for blob, oid in _POINTER.findall(contents)}
    return {path: named[blob] for path, blob in blobs.items() if blob in named}
