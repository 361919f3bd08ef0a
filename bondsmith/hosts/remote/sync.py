"""Takes a process's folders to a remote host, and brings its own back. Nothing at home changes until all has come."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from bondsmith.hosts.port import Process, Slot
from bondsmith.hosts.runtime import clone_sync, files, frames

if TYPE_CHECKING:
    from bondsmith.hosts.remote.slot import RemoteSlot

_UNSIGNED = "[commit]\n\tgpgsign = false\n"  # the user's key stays at home


@dataclass(frozen=True)
class SyncedFolder:
    folder: Path
    store: str  # these are empty unless it is a clone
    base: str
    config: str


class FolderSync:
    def __init__(self, home: Slot, slot: RemoteSlot, process: Process) -> None:
        self._home, self._slot, self._process = home, slot, process
        self._own: list[SyncedFolder] = []
        self._stores: set[str] = set()

    async def set_out(self) -> Process:
        """Gives the process as it is on the host."""
        process, slot = self._process, self._slot
        own, readable = self._travelling(process.own), self._travelling(process.readable)
        stores = [folder for folder in process.readable if _is_store(Path(folder))]
        for folder in sorted({*own, *readable}):
            for path, store, commits in await self._home.call(clone_sync.survey, folder, stores):
                config = await self._home.call(clone_sync.config_of, path) if store else ""
                await self._send(
                    parcel := SyncedFolder(Path(path), store, commits[0] if store else "", config), commits
                )
                self._own += [parcel] if folder in own else []
        cwd = self._translated(process.cwd)
        await slot.call(files.make_folder, cwd)
        return replace(
            process,
            argv=tuple(map(self._translated, process.argv)),
            cwd=cwd,
            env={name: self._translated(value) for name, value in process.env.items()},
            stdin=os.fsencode(self._translated(os.fsdecode(process.stdin))),
            own=tuple(map(self._translated, own)),
            readable=(*map(self._translated, readable), *self._stores),
        )

    async def come_home(self) -> None:
        slot, come = self._slot, []
        for parcel in self._own:
            archive, gone = await slot.call(
                clone_sync.pack, slot.path_of(parcel.folder), self._store(parcel), parcel.base
            )
            come.append((parcel, await carry(slot, self._home, archive), gone))
        with anyio.CancelScope(shield=True):
            for each, archive, gone in come:
                await self._home.call(
                    clone_sync.unpack, str(each.folder), each.store, each.base, archive, gone, each.config
                )

    async def _send(self, parcel: SyncedFolder, commits: list[str]) -> None:
        slot, there = self._slot, self._slot.path_of(parcel.folder)
        if parcel.store:
            self._stores.add(await slot.send_objects(Path(parcel.store), commits))
        archive, gone = await self._home.call(clone_sync.pack, str(parcel.folder), parcel.store, parcel.base)
        archive, config = await carry(self._home, slot, archive), parcel.config + _UNSIGNED
        await slot.call(clone_sync.unpack, there, self._store(parcel), parcel.base, archive, gone, config)

    def _store(self, parcel: SyncedFolder) -> str:
        return parcel.store and self._slot.store_of(Path(parcel.store))

    def _travelling(self, folders: tuple[str, ...]) -> list[str]:
        """Those of the home. A git store travels only as the objects that a clone needs."""
        inside = (path for path in map(Path, folders) if path.is_relative_to(self._slot.home) and path.is_dir())
        return [str(path) for path in inside if not _is_store(path)]

    def _translated(self, text: str) -> str:
        return text.replace(f"{self._slot.home}/", f"{self._slot.path_of(self._slot.home)}/")


def _is_store(path: Path) -> bool:
    return (path / "HEAD").is_file() and (path / "objects").is_dir() and not (path / ".git").exists()


async def carry(source: Slot, target: Slot, path: str) -> str:
    """Copies a file to a scratch file on the other side, and gives that one's path."""
    copy, size = "", 0
    while True:
        part = await source.call(files.read_part, path, size, frames.CHUNK) or b""
        copy, size = await target.call(files.append, copy, part), size + len(part)
        if len(part) < frames.CHUNK:
            return copy
