"""A slot on a remote host, and the copying of a process's folders there and back."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from string import Template
from typing import Concatenate

import anyio

from bondsmith.base.environment import child_environment
from bondsmith.base.errors import BondsmithError
from bondsmith.config.access import Policy
from bondsmith.config.settings import HostSettings
from bondsmith.git import conversions
from bondsmith.git.local_objects import extent
from bondsmith.hosts import jobs
from bondsmith.hosts.confinement import policy_of
from bondsmith.hosts.local import LocalSlot
from bondsmith.hosts.port import Borrowed, Ending, HostLost, OnRefusal, P, PoolOptions, Process, Sink, Slot, SlotKind, T
from bondsmith.hosts.remote.link import Link
from bondsmith.hosts.runtime import clone_sync, files, frames, harness_files
from bondsmith.hosts.runtime import store as stores
from bondsmith.hosts.runtime.lease import Lease
from bondsmith.hosts.runtime.sandbox import mechanisms
from bondsmith.hosts.runtime.sandbox.launch import NO_SANDBOX

DOWNLOAD_SECONDS = 60  # for the work of a process that was stopped


@dataclass(eq=False)
class RemoteSlot:
    host: str
    number: int
    _kind: SlotKind
    _settings: HostSettings
    _options: PoolOptions
    _link: Link
    _sending: Mapping[tuple[str, str], anyio.Lock]  # by machine and store; shared by all of the host's slots
    local = False

    def inherited(self, here: Mapping[str, str]) -> Mapping[str, str]:
        own, settings = self._link.machine.env, self._settings
        added = {name: Template(value).safe_substitute(own) for name, value in settings.env.items()}
        named = {name: here[name] for name in settings.send_env if name in here}
        return child_environment(own, added | named)

    def path_of(self, folder: Path) -> str:
        mirror = Path(self._link.machine.home, "mirrors", f"{self._kind}-{self.number}")  # slots never share a clone
        return str(mirror / folder.relative_to(self._options.home))

    async def policy(self, process: Process) -> Policy:
        setting, in_feature = process.sandbox or self._options.sandbox, self._options.in_features
        known = self._link.sandboxes
        if setting not in known or known[setting][0] == NO_SANDBOX:
            known[setting] = await self.call(mechanisms.chosen, setting, in_feature)
        return policy_of(known[setting], setting, process.access, in_feature=in_feature, host=self.host)

    async def run(self, process: Process, stdout: Sink, stderr: Sink, refused: OnRefusal = jobs.unheard) -> Ending:
        with self._local_slot() as local:
            sync = FolderSync(self._options.home, local, self)
            there = await sync.upload(process)
            try:
                ending = await self.execute(there, stdout, stderr, refused)
            except anyio.get_cancelled_exc_class():
                with anyio.move_on_after(DOWNLOAD_SECONDS, shield=True), suppress(BondsmithError):
                    if not self._link.expects_reply:
                        await sync.download()
                raise
            await sync.download()
            return ending

    async def execute(self, process: Process, stdout: Sink, stderr: Sink, refused: OnRefusal = jobs.unheard) -> Ending:
        job = jobs.job_for(process, self._options, await self.policy(process))
        link, began = self._link, anyio.current_time()
        await link.send("run", job)
        try:
            last = await jobs.follow(link.receive, stdout, stderr, refused)
        finally:
            with anyio.move_on_after(jobs.seconds_to_end(job), shield=True), suppress(HostLost):
                if link.expects_reply:
                    await link.send("stop")
                    await jobs.follow(link.receive, lambda data: None, lambda data: None, refused)
        return last if isinstance(last, Ending) else jobs.monitor_failed(last, anyio.current_time() - began, self.host)

    async def call(self, function: Callable[Concatenate[Lease, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._link.call(function, *args, **kwargs)

    async def send_objects(self, store: Path, wanted: list[str]) -> str:
        there = str(self._link.machine.home / store.relative_to(self._options.home))
        async with self._sending[self._link.machine.node, there]:  # so that none goes twice
            lacks, has = await self.call(stores.missing, there, wanted, conversions.load(store), extent(store))
            if lacks:
                with self._local_slot() as local:
                    pack = await copy_file(local, self, await local.call(stores.pack, str(store), lacks, has))
                await self.call(stores.unpack, there, pack, lacks)
            if (store / conversions.LFS_OBJECTS).exists():
                await self._send_lfs_objects(store, there, wanted[0])
        return there

    async def _send_lfs_objects(self, store: Path, there: str, commit: str) -> None:
        with self._local_slot() as local:
            paths = await local.call(stores.lfs_objects, str(store), commit)
            for path in await self.call(stores.missing_lfs_objects, there, paths) if paths else ():
                await self.call(stores.add_lfs_object, there, path, await copy_file(local, self, str(store / path)))

    async def send(self, folder: Path, paths: tuple[str, ...], target: str) -> None:
        with self._local_slot() as local:
            archive = await copy_file(local, self, await local.call(files.archive, str(folder), paths, follow=True))
        await self.call(files.extract, archive, target)

    async def read(self, path: str, limit: int) -> bytes | None:
        whole = bytearray()
        while (part := await self.call(files.read_part, path, len(whole), frames.CHUNK)) is not None:
            whole += part
            if len(part) < frames.CHUNK or len(whole) >= limit:
                return bytes(whole[:limit])
        return None

    @contextmanager
    def _local_slot(self) -> Iterator[LocalSlot]:
        with closing(Lease(str(self._options.home))) as lease:
            yield LocalSlot(self._options, lease, self.number)


@dataclass(frozen=True)
class _Folder:
    path: str
    store: str  # these are empty unless it is a clone
    base: str
    config: str

    @property
    def here(self) -> tuple[str, str, str]:
        return self.path, self.store, self.base


@dataclass(frozen=True)
class _Sent:
    """A folder that the process may write."""

    folder: _Folder
    aside: str  # for what its return would overwrite
    work: str  # for a clone, the file here in which its work is noted
    ignored: str  # and the file on the host with its ignored files, if those are to come back


class FolderSync:
    def __init__(self, home: Path, local: Slot, remote: Slot) -> None:
        self._home, self._local, self._remote = home, local, remote
        self._own: list[_Sent] = []
        self._caches: list[str] = []
        self._replaced: list[str] = []  # the host's clones whose harness files are to be put back
        self._stores: dict[str, str] = {}  # the host's, by their paths here

    async def upload(self, process: Process) -> Process:
        """Returns the process with the host's paths."""
        own, readable = self._to_copy(process.own), self._to_copy(process.readable)
        stores = [folder for folder in process.readable if _is_store(Path(folder))]
        self._caches = list(process.caches)
        for top in sorted({*own, *readable}):
            for path, store, commits, config in await self._local.call(clone_sync.survey, top, stores):
                if store:
                    self._stores[store] = await self._remote.send_objects(Path(store), commits)
                folder = _Folder(path, store, commits[0] if store else "", config)
                if top in own:
                    await self._upload_own(folder, top)
                else:
                    await self._upload(folder)
        cwd = self._translated(process.cwd)
        await self._remote.call(files.mkdir, cwd)
        for clone, wanted in process.replaced.items():
            self._replaced.append(there := self._translated(clone))
            await self._remote.call(harness_files.replace, there, {**wanted, "store": self._stores[wanted["store"]]})
        return replace(
            process,
            argv=tuple(map(self._translated, process.argv)),
            cwd=cwd,
            env={name: self._translated(value) for name, value in process.env.items()},
            stdin=os.fsencode(self._translated(os.fsdecode(process.stdin))),
            own=tuple(map(self._translated, own)),
            readable=(*map(self._translated, readable), *self._stores.values()),
            borrowed=Borrowed(kept=self._translated(process.borrowed.kept)),
        )

    async def download(self) -> None:
        for clone in self._replaced:
            await self._remote.call(harness_files.restore, clone)
        arrived = []
        for sent in self._own:
            there, names, ignored = self._on_host(sent.folder), clone_sync.Stamps(), ""
            archive, gone = await self._remote.call(clone_sync.pack, *there)
            if sent.ignored:
                packed, names = await self._remote.call(clone_sync.pack_ignored, *there, self._caches, sent.ignored)
                ignored = await copy_file(self._remote, self._local, packed) if names else ""
            arrived.append((sent, await copy_file(self._remote, self._local, archive), gone, ignored, names))
        with anyio.CancelScope(shield=True):
            for sent, _, _, _, names in (each for each in arrived if each[0].work):
                await self._local.call(clone_sync.set_aside_edits, *sent.folder.here, sent.work, names, sent.aside)
            for sent, archive, gone, ignored, _ in arrived:
                folder = sent.folder
                await self._local.call(clone_sync.unpack, *folder.here, archive, gone, folder.config, at_home=True)
                if ignored:
                    await self._local.call(files.extract, ignored, folder.path)

    async def _upload_own(self, folder: _Folder, top: str) -> None:
        work = await self._local.call(clone_sync.note_work, *folder.here) if folder.store else ""
        await self._upload(folder)
        ignored = ""
        if folder.store and self._caches:
            ignored = await self._remote.call(clone_sync.note_ignored, *self._on_host(folder), self._caches)
        aside = harness_files.overwritten(Path(top)) / os.path.relpath(folder.path, top)
        self._own.append(_Sent(folder, str(aside), work, ignored))

    async def _upload(self, folder: _Folder) -> None:
        archive, gone = await self._local.call(clone_sync.pack, *folder.here)
        archive = await copy_file(self._local, self._remote, archive)
        await self._remote.call(clone_sync.unpack, *self._on_host(folder), archive, gone, folder.config)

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
