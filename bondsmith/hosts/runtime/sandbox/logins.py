"""Shares a subscription's login between the user and sandboxed Workers, which never get the user's own file.

A refresh token works once, so separate copies would log each other out. All Workers therefore share one copy, beside
which their harness keeps its own locks. While any of them runs, the copy and the user's file are kept in step: all of
the user's changes go in, and only renewed tokens come out. So a copy that is emptied, deleted or given other settings
changes nothing of the user's, and is put right.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import re
import stat
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from bondsmith.base.files import is_real_folder, make_folder, remove, stamp

EVERY = 0.1  # seconds between two looks at the files
WRITE_SECONDS = 2  # for which a file that does not parse may still be being written
STALE_LOCK_SECONDS = 60
MAX_BYTES = 2**20
_TOKEN = re.compile(r"\w[!-~]*")  # a harness may run a value that starts with "!"
_IN_COPY = "login"  # Claude Code has one of its locks beside the folder


class SharedLogin:
    """Takes the fields of a `workers.port.Login`. A Worker may write `writable`, and finds the copy in `folder`."""

    def __init__(self, home: Path, login: Mapping[str, Any]) -> None:
        self._login, self._users = login, Path(os.path.realpath(login["file"]))
        self.name = os.path.basename(login["file"])
        name = hashlib.sha256(os.fsencode(repr((self._users, list(login["entries"]))))).hexdigest()[:16]
        self._root = home / "run" / "logins" / name
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.writable = self._root / "workers"
        self.folder = self.writable / _IN_COPY
        self._agreed = self._root / "agreed"  # the tokens that both sides last had
        self._unparsed: tuple[object, float] = (None, 0)
        self._closing = threading.Event()
        self._in_use = os.open(self._root / "in-use", os.O_CREAT | os.O_RDWR, 0o600)
        with _flocked(self._root / "lock"):
            fcntl.flock(self._in_use, fcntl.LOCK_SH)
            make_folder(self.writable)
        self._settle()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """The last Worker's end removes the copy, unless it has tokens that the user's file could not be given."""
        self._closing.set()
        self._thread.join()
        is_settled = self._settle()
        with _flocked(self._root / "lock"):
            with suppress(BlockingIOError):
                fcntl.flock(self._in_use, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if is_settled and self._sync():
                    remove(self.writable)
                    remove(self._agreed)
            os.close(self._in_use)

    def _watch(self) -> None:
        seen: object = None
        while not self._closing.wait(EVERY):
            if (now := (stamp(self._users), stamp(self.folder / self.name))) != seen:
                with _flocked(self._root / "lock"):
                    seen = now if self._sync() else None

    def _settle(self) -> bool:
        for _ in range(int(2 * WRITE_SECONDS / EVERY)):
            with _flocked(self._root / "lock"):
                if self._sync():
                    return True
            time.sleep(EVERY)
        return False

    def _sync(self) -> bool:
        """Returns False if a file is locked or half written, and it must be tried again."""
        try:
            with _opened(self.folder) as folder:
                return self._sync_in(folder)
        except (OSError, ValueError):
            return False

    def _sync_in(self, folder: int) -> bool:
        name, users = self.name, _load(self._users)
        try:
            copy = _load(name, folder)
        except (OSError, ValueError):
            if self._may_be_half_written(stamp(self.folder / name)):
                return False
            copy = {}
            _move_aside(name, folder)
        agreed = _load(self._agreed)
        if agreed and (renewed := self._tokens(copy)) != agreed and _is_whole(renewed, agreed):
            with self._users_lock():
                ours = self._tokens(users := _load(self._users))
                # A session of the user's that sent the spent token meanwhile may have blanked its own.
                if ours and (ours == agreed or not _is_whole(ours, agreed)) and ours.keys() >= agreed.keys():
                    for path, value in renewed.items():
                        *entry, field = path.split("/")
                        _at(users, entry)[field] = value
                    _save_users(self._users, users)
        wanted = {key: value for key, value in users.items() if key in self._login["entries"]}
        if wanted != copy:
            if copy and _load(name, folder) != copy:
                return False
            _save(name, wanted, folder)
        if self._tokens(wanted) != agreed:
            _save(self._agreed, self._tokens(wanted))
        return True

    def _may_be_half_written(self, version: object) -> bool:
        if self._unparsed[0] != version:
            self._unparsed = (version, time.monotonic())
        return time.monotonic() - self._unparsed[1] < WRITE_SECONDS

    def _tokens(self, login: dict[str, Any]) -> dict[str, Any]:
        found = {path: _at(login, path.split("/")) for path in self._login["renewed"]}
        return {path: value for path, value in found.items() if value is not None}

    @contextmanager
    def _users_lock(self) -> Iterator[None]:
        """Takes the lock under which the harness itself writes the user's file. Raises OSError if it is taken."""
        lock = self._users.with_name(self._login["lock"].rstrip("/"))
        with ExitStack() as stack:
            if not os.access(lock.parent, os.W_OK):  # then nobody can take it
                pass
            elif not self._login["lock"].endswith("/"):
                stack.enter_context(_flocked(lock, fcntl.LOCK_NB))
            elif not lock.exists() or time.time() - lock.stat().st_mtime < STALE_LOCK_SECONDS:
                lock.mkdir()
                stack.callback(lock.rmdir)
            yield


def _is_whole(tokens: dict[str, Any], old: dict[str, Any]) -> bool:
    """Whether each token and time is there, and is of the kind that it was."""

    def fits(value: object, was: object) -> bool:
        if isinstance(was, str):
            return isinstance(value, str) and bool(_TOKEN.fullmatch(value))
        return type(value) in (int, float) and 0 < value < 2**63  # type: ignore[operator]

    return all(fits(tokens.get(path), was) for path, was in {**tokens, **old}.items())


def _at(login: Any, path: list[str]) -> Any:
    for key in path:
        login = login.get(key) if isinstance(login, dict) else None
    return login


@contextmanager
def _flocked(path: Path, options: int = 0) -> Iterator[None]:
    descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | options)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    """Opens the copy's folder. A Worker can put a link in its place at any time, so it is used only as opened."""
    make_folder(folder.parent)
    if not is_real_folder(folder) or not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        _move_aside(folder)
        folder.mkdir()
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _move_aside(path: Path | str, folder: int | None = None) -> None:
    """Frees a name of whatever has it, and follows no link. The last Worker's end removes what was there."""
    with suppress(FileNotFoundError):
        os.rename(path, f"{path}.{os.urandom(6).hex()}.tmp", src_dir_fd=folder, dst_dir_fd=folder)


def _load(path: Path | str, folder: int | None = None) -> dict[str, Any]:
    """A missing file is empty. Raises ValueError or OSError for anything but a regular file with a JSON object."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except FileNotFoundError:
        return {}
    try:
        text = os.read(descriptor, MAX_BYTES) if stat.S_ISREG(os.fstat(descriptor).st_mode) else b""
        found = json.loads(text)
    except RecursionError:
        found = None
    finally:
        os.close(descriptor)
    if not isinstance(found, dict):
        raise ValueError("it is no JSON object")
    return found


def _save(path: Path | str, content: dict[str, Any], folder: int | None = None) -> None:
    """Replaces a file durably, with one that only its owner can read."""
    draft = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        with open(os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600, dir_fd=folder), "w") as file:
            json.dump(content, file, indent=2)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path, src_dir_fd=folder, dst_dir_fd=folder)
    finally:
        with suppress(OSError):
            os.unlink(draft, dir_fd=folder)


def _save_users(path: Path, content: dict[str, Any]) -> None:
    try:
        _save(path, content)
    except OSError:  # a file that is mounted into a container can only be written in place
        with path.open("r+") as file:
            file.write(json.dumps(content, indent=2))
            file.truncate()
