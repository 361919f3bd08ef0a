"""Reads a commit's `.gitattributes` files, and which filter they and the user's give to its paths."""

import os
import re
import tempfile
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.git import conversions, trees
from bondsmith.git.command import run_git
from bondsmith.git.objects import Objects
from bondsmith.git.plumbing import isolated_environment


@lru_cache(64)
def files(objects: Objects, tree: str) -> dict[str, str]:
    """Returns the blob of each `.gitattributes` in a tree."""
    named = trees.files_named(objects, tree, _is_attributes).items()
    return {path: entry.oid for path, entry in named if entry.mode in (trees.FILE, trees.EXECUTABLE)}


def _is_attributes(name: str) -> bool:
    return name == ".gitattributes"


def write(objects: Objects, commit: str, folder: Path) -> None:
    for path, blob in files(objects, objects.tree(commit)).items():
        if not {"", ".."} & set(path.split("/")):
            atomic.replace(folder / path, objects.get(blob).data)


def named_filters(objects: Objects, commit: str) -> set[str]:
    """Returns the filters that are named at all, which takes no process. It blocks."""
    users = conversions.load(objects.git)
    texts = [os.fsdecode(objects.get(blob).data) for blob in files(objects, objects.tree(commit)).values()]
    return set(re.findall(r"\sfilter=(\S+)", "\n".join([*texts, users["attributes"], users["global_attributes"]])))


async def filters_of(objects: Objects, commit: str, paths: Collection[str]) -> dict[str, str]:
    """Returns each path's filter, which is `unspecified` if it has none. The paths need not be in the commit."""
    with tempfile.TemporaryDirectory() as scratch:
        env = isolated_environment(GIT_DIR=objects.git, GIT_INDEX_FILE=Path(scratch, "index"))
        await run_git(("read-tree", commit), env)
        names = os.fsencode("".join(f"{path}\0" for path in paths))
        fields = (await run_git(("check-attr", "--cached", "-z", "--stdin", "filter"), env, stdin=names)).fields
    return dict(zip(fields[::3], fields[2::3], strict=True))
