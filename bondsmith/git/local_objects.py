"""Takes objects from a repo on this machine as files, through hard links where it can, as `git clone` does."""

import errno
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.files import small_text
from bondsmith.git.objects import Objects

_FILLED_IN = "filled-in"


def link_all(source: Path, target: Path) -> None:
    """Fills a new git directory from a repo's. Raises OSError where that has to be done by a fetch."""
    if (source / "objects/info/alternates").exists() or (source / "shallow").exists():
        raise OSError(errno.ENOTSUP, "the repo does not hold all of its history")
    for name in _object_files(source):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        os.link(source / name, target / name)


def is_partial(source: Path) -> bool:
    """Whether a repo is a partial clone, which leaves some files on its remote until they are needed."""
    return any((source / "objects/pack").glob("*.promisor"))


def take_new(source: Path, objects: Objects) -> None:
    """Takes what a partial clone has now. Git cannot fetch from one, but by having it download all that it lacks."""
    lent = [(source / "objects" / line).parent for line in small_text(source / "objects/info/alternates").splitlines()]
    for folder in (source, *lent):
        for name in (name for name in _object_files(folder) if not (objects.git / name).exists()):
            with suppress(FileNotFoundError):  # a `git gc` has moved it into a pack, which comes later
                share(folder / name, objects.git / name)
            if name.endswith(".idx"):
                note_filled_in(objects.git)
    edge = {*small_text(source / "shallow").split(), *small_text(objects.git / "shallow").split()}
    if edge := {commit for commit in edge if not all(map(objects.has, objects.parents(commit)))}:
        atomic.replace(objects.git / "shallow", "".join(f"{commit}\n" for commit in sorted(edge)), durable=True)
    else:
        (objects.git / "shallow").unlink(missing_ok=True)


def note_filled_in(git: Path) -> None:
    atomic.replace(git / _FILLED_IN, os.urandom(8).hex(), durable=True)


def is_of_partial_clone(git: Path) -> bool:
    return (git / _FILLED_IN).exists()


def extent(git: Path) -> str:
    """Returns a text that changes when a store gets more of the history or the files of commits that it had."""
    return small_text(git / _FILLED_IN) + small_text(git / "shallow")


def share(source: Path, target: Path) -> None:
    """Links or copies a file that is named by its content, unless it is there."""
    if target.exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:
        with source.open("rb") as file:
            atomic.copy(file, target)


def _object_files(git: Path) -> Iterator[str]:
    """Objects only ever move from loose files into packs, so in this order a `git gc` hides none."""
    for folder in (name for name in os.listdir(git / "objects") if len(name) == 2):
        yield from (f"objects/{folder}/{name}" for name in os.listdir(git / "objects" / folder) if len(name) == 38)
    for suffix in ("pack", "idx"):  # git uses a pack once its index is there
        yield from (f"objects/pack/{file.name}" for file in (git / "objects/pack").glob(f"pack-*.{suffix}"))
