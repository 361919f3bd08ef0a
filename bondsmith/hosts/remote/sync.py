"""Copies a process's folders to a remote host, and its own back. Nothing here changes until all has arrived."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import anyio

from bondsmith.hosts.port import Process, Slot
from bondsmith.hosts.runtime import clone_sync, files, frames

_UNSIGNED = "[commit]\n\tgpgsign = false\n"  # the user's key stays on this machine


@dataclass(frozen=True)
class _Folder:
    path: str
    store: str  # these are empty unless it is a clone
    base: str
    config: str


class FolderSync:
    def __init__(self, home: Path, local: Slot, remote: Slot) -> None:
        self._home, self._local, self._remote = home, local, remote
        self._own: list[_Folder] = []
        self._stores: dict[str, str] = {}  # the host's, by their paths here

    async def upload(self, process: Process) -> Process:
        """Returns the process with the host's paths."""
        own, readable = self._to_copy(process.own), self._to_copy(process.readable)
        stores = [folder for folder in process.readable if _is_store(Path(folder))]
        for top in sorted({*own, *readable}):
            for path, store, commits, config in await self._local.call(clone_sync.survey, top, stores):
                if store:
                    self._stores[store] = await self._remote.send_objects(Path(store), commits)
                folder = _Folder(path, store, commits[0] if store else "", config)
                await self._upload(folder)
                if top in own:
                    self._own.append(folder)
        cwd = self._translated(process.cwd)
        await self._remote.call(files.mkdir, cwd)
        return replace(
            process,
            argv=tuple(map(self._translated, process.argv)),
            cwd=cwd,
            env={name: self._translated(value) for name, value in process.env.items()},
            stdin=os.fsencode(self._translated(os.fsdecode(process.stdin))),
            own=tuple(map(self._translated, own)),
            readable=(*map(self._translated, readable), *self._stores.values()),
        )

    async def download(self) -> None:
        arrived = []
        for each in self._own:
            archive, gone = await self._remote.call(clone_sync.pack, *self._on_host(each))
            arrived.append((each, await copy_file(self._remote, self._local, archive), gone))
        with anyio.CancelScope(shield=True):
            for each, archive, gone in arrived:
                await self._local.call(clone_sync.unpack, each.path, each.store, each.base, archive, gone, each.config)

    async def _upload(self, folder: _Folder) -> None:
        archive, gone = await self._local.call(clone_sync.pack, folder.path, folder.store, folder.base)
        archive = await copy_file(self._local, self._remote, archive)
        await self._remote.call(clone_sync.unpack, *self._on_host(folder), archive, gone, folder.config + _UNSIGNED)

    def _on_host(self, folder: _Folder) -> tuple[str, str, str]:
        return self._remote.path_of(Path(folder.path)), self._stores.get(folder.store, ""), folder.base

    def _to_copy(self, folders: tuple[str, ...]) -> list[str]:
        """Picks those in the home. Of a git store, only the objects that a clone needs are sent."""
        inside = (path for path in map(Path, folders) if path.is_relative_to(self._home) and path.is_dir())
        return [str(path) for path in inside if not _is_store(path)]

    def _translated(self, text: str) -> str:
        return text.replace(f"{self._home}/", f"{self._remote.path_of(self._home)}/")


def _is_store(path: Path) -> bool:
    return (path / "HEAD").is_file() and (path / "objects").is_dir() and not (path / ".git").exists()


async def copy_file(source: Slot, target: Slot, path: str) -> str:
    """Copies a file to a scratch file on the other side, and returns that one's path."""
    copy, size = "", 0
    while True:
        part = await source.call(files.read_part, path, size, frames.CHUNK) or b""
        copy, size = await target.call(files.append, copy, part), size + len(part)
        if len(part) < frames.CHUNK:
            return copy
