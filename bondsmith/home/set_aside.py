"""The folders in which a Feature keeps files that had to make way, and the command that puts each back.

A folder is named for where its files were, and then numbered: for a Task's clones, or for the Feature's documents.
"""

import os
import shlex
import sys
from itertools import count
from pathlib import Path
from typing import TypedDict

SET_ASIDE = "set-aside"
DOCUMENTS = "_documents"  # no Task can have this name
_OVERWRITE_NOTHING = "--backup=numbered" if sys.platform == "linux" else "-k"  # BSD's tar can only skip the file


class SetAside(TypedDict):
    folder: str
    restore: str  # a command


def new_folder(feature: Path, source: str) -> Path:
    """Returns a path that is not taken, for files from the clones of this name, or from `DOCUMENTS`."""
    paths = (feature / SET_ASIDE / f"{source}-{number}" for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))


def folders(feature: Path) -> list[Path]:
    """Lists those that hold anything, the latest first."""
    found = (path for path in (feature / SET_ASIDE).glob("*") if path.is_dir())
    return sorted((path for path in found if os.listdir(path)), key=lambda path: -path.stat().st_mtime_ns)


def describe(folder: Path) -> SetAside:
    """The command uses tar, since cp would write through a link that a Worker has since left in a file's place."""
    feature, source = folder.parent.parent, folder.name.rpartition("-")[0]
    target = feature if source == DOCUMENTS else feature / "clones" / source
    restore = (
        f"tar -C {shlex.quote(str(folder))} -cf - . | tar -C {shlex.quote(str(target))} {_OVERWRITE_NOTHING} -xf -"
    )
    return {"folder": str(folder), "restore": restore}
