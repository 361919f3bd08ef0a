"""Writes the `.git` of a working tree from nothing, so that whatever was done to the last one is gone."""

import os
import shutil
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bondsmith.git import user_config
from bondsmith.git.refs import small_text
from bondsmith.git.transfer import quoted
from bondsmith.hosts.runtime.files import remove

__all__ = ["make_folder", "rebuild", "remove"]

_SETTINGS = {"core.repositoryformatversion": "0", "core.bare": "false", "gc.auto": "0", "maintenance.auto": "false"}


def rebuild(git: Path, store: Path, index: Path, commit: str, branch: str | None, extra: Mapping[str, bytes]) -> None:
    """It borrows the store's objects and has no remote. HEAD is never absent, so a crash cannot lose its place."""
    make_folder(git)
    _set_head(git, commit)
    for name in os.listdir(git):
        if name != "HEAD":
            remove(git / name)
    texts = {
        "config": _config(_SETTINGS | dict(user_config.identity(store))),
        "objects/info/alternates": f"{_alternate(store / 'objects')}\n",
        "info/exclude": small_text(store / "info/exclude"),
        "shallow": small_text(store / "shallow"),
        f"refs/heads/{branch}": f"{commit}\n" if branch else "",
    }
    os.mkdir(git / "refs")
    for name, data in ({name: os.fsencode(text) for name, text in texts.items() if text} | dict(extra)).items():
        (git / name).parent.mkdir(parents=True, exist_ok=True)
        (git / name).write_bytes(data)
    shutil.copy2(index, git / "index")  # with its time, which git needs to tell whether it can trust the index
    if branch:
        _set_head(git, f"ref: refs/heads/{branch}")


def make_folder(path: Path) -> bool:
    """Makes sure that a real, open folder is there, not a link to one. True if it is new."""
    with suppress(FileNotFoundError):
        mode = path.lstat().st_mode
        if stat.S_ISDIR(mode):
            if mode & stat.S_IRWXU != stat.S_IRWXU:
                path.chmod(mode | stat.S_IRWXU)
            return False
        path.unlink()
    path.mkdir(parents=True)
    return True


def _set_head(git: Path, value: str) -> None:
    draft, head = git / "HEAD.new", git / "HEAD"
    remove(draft)
    draft.write_bytes(os.fsencode(f"{value}\n"))
    if head.is_dir():
        remove(head)
    draft.replace(head)


def _alternate(objects: Path) -> str:
    """Plain where it can be, since other programs that read git repos know no quoting."""
    return quoted(objects) if "\n" in str(objects) else str(objects)


def _config(settings: Mapping[str, str]) -> str:
    lines = []
    for key, value in settings.items():
        section, *subsection, name = key.split(".")
        heading = f'{section} "{".".join(subsection)}"' if subsection else section
        lines.append(f"[{heading}]\n\t{name} = {quoted(value)}\n")
    return "".join(lines)
