"""Puts the files that outlive a Gate's run back as they were, so that what one run wrote there reaches no other.

`kept.json` lists each of them, and `copies/` holds those that can be put back. A file that a run added is removed, and
one that it changed is copied back. Most dependencies are never written, so a set-up's files are at first only listed.
"""

from __future__ import annotations

import json
import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from bondsmith.base.files import is_real_folder, remove, rewrite

from .files import place_for
from .sandbox.paths import within

# This much is copied in any case, from the top down. That is where tools keep the records that they rewrite.
FEW_FILES, FEW_BYTES = 200, 16 * 2**20
_FOLDER = "folder "  # and its mode


class KeptFiles:
    """Every path is below the checkout's folder. `roots` are those under which the kept files now lie."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._copies, self._list = folder, folder / "copies", folder / "kept.json"

    def forget(self) -> None:
        remove(self._list)
        remove(self._copies)

    def record(self, roots: Iterable[str], *, copy_all: bool) -> None:
        self.forget()
        found = self._scan(roots)
        files = [path for path, state in found.items() if not state.startswith(_FOLDER)]
        for path in files if copy_all else self._few(files):
            self._copy(path)
        self._write(found)

    def accept(self, roots: list[str]) -> bool:
        """Takes what is now under these roots as the state to go back to. Returns whether that is another."""
        before, found = self._read(), self._scan(roots)
        listed = dict(before)
        for path in listed.keys() - found.keys():
            if any(within(path, root) for root in roots):
                del listed[path]
                self._drop_copy(path)
        for path, state in found.items():
            if listed.get(path) != state and not state.startswith(_FOLDER):
                self._copy(path)
        listed.update(found)
        self._write(listed)
        return listed != before

    def restore(self, roots: Iterable[str]) -> bool:
        """Returns False if a file was changed of which there is no copy."""
        listed, found = self._read(), self._scan(roots)
        differing = sorted(path for path in listed.keys() | found.keys() if listed.get(path) != found.get(path))
        for path in reversed(differing):
            if path in found and not (_is_folder(found[path]) and _is_folder(listed.get(path, ""))):
                remove(self._folder / path)
        changed = [path for path in differing if path in listed]
        if not all(self._put_back(path, listed) for path in changed):
            return False
        if changed:
            self._write(listed)
        return True

    def _put_back(self, path: str, listed: dict[str, str]) -> bool:
        """Folders come before what is in them. Whatever else is in the way belongs to the tree, and stays."""
        place = self._folder / path
        if _is_folder(listed[path]) and is_real_folder(place):
            place.chmod(int(listed[path].removeprefix(_FOLDER)))
        elif os.path.lexists(place):
            return False
        elif _is_folder(listed[path]):
            place.mkdir(int(listed[path].removeprefix(_FOLDER)))
        elif os.path.lexists(self._copies / path):
            shutil.copy2(self._copies / path, place, follow_symlinks=False)
            listed[path] = _state(place.lstat())
        else:
            return False
        return True

    def _scan(self, roots: Iterable[str]) -> dict[str, str]:
        """Describes all under the roots, and the folders on the way to them."""
        found, top, pending = {}, f"{self._folder}/", []
        for root in filter(lambda each: os.path.lexists(top + each), roots):
            parts = root.split("/")
            for path in {root, *("/".join(parts[:end]) for end in range(2, len(parts)))}:
                found[path] = _state(os.lstat(top + path))
            pending += [root] if _is_folder(found[root]) else []
        while pending:
            with os.scandir(top + (folder := pending.pop())) as entries:
                for entry in entries:
                    path = f"{folder}/{entry.name}"
                    found[path] = _state(entry.stat(follow_symlinks=False))
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(path)
        return found

    def _few(self, files: list[str]) -> Iterable[str]:
        left = FEW_BYTES
        for path in sorted(files, key=lambda path: path.count("/"))[:FEW_FILES]:
            if (size := (self._folder / path).lstat().st_size) <= left:
                left -= size
                yield path

    def _copy(self, path: str) -> None:
        source, place = self._folder / path, place_for(self._folder, f"{self._copies.name}/{path}")
        if source.is_symlink() or source.is_file():  # and not a pipe or a socket
            shutil.copy2(source, place, follow_symlinks=False)  # with its time, by which build tools go

    def _drop_copy(self, path: str) -> None:
        if os.path.lexists(self._copies / path):
            remove(place_for(self._copies, path))

    def _read(self) -> dict[str, str]:
        listed: dict[str, str] = json.loads(self._list.read_bytes())
        return listed

    def _write(self, listed: dict[str, str]) -> None:
        rewrite(self._list, json.dumps(listed))


def _state(found: os.stat_result) -> str:
    """The time of the last change is one that no process can set."""
    if stat.S_ISDIR(found.st_mode):
        return f"{_FOLDER}{stat.S_IMODE(found.st_mode)}"
    return f"{found.st_ino} {found.st_size} {found.st_ctime_ns}"


def _is_folder(state: str) -> bool:
    return state.startswith(_FOLDER)
