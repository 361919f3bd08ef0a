"""What one tree is given because of the repos that lie beside it, and how that comes about around its set-up."""

import os
import posixpath
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from bondsmith.base.event_loop import in_thread
from bondsmith.hosts.port import Borrowed, Slot
from bondsmith.hosts.runtime import beside as on_host
from bondsmith.runners.packages.port import CARGO_FOLDER, Wiring


@dataclass(frozen=True)
class Beside:
    """Paths are from the folder that holds the tree and its libraries. The default is that of a repo on its own."""

    stamp: str = ""  # a digest of all that decides what it finds there
    libraries: tuple[str, ...] = ()  # a set-up may write them, as `pip install -e` does. A Gate may only read them
    wiring: Wiring = field(default_factory=Wiring)
    venvs: tuple[str, ...] = ()  # where it may have a virtual environment
    manifests: Mapping[str, str] = field(default_factory=dict)  # from its root: what its set-up finds in their place
    build: str = ""  # for a library: what makes its packages importable
    stores: tuple[str, ...] = ()  # the libraries', as its commands are given them
    borrowed: Borrowed = field(default_factory=Borrowed)  # by the libraries

    @property
    def shared_folders(self) -> set[str]:
        """Those with files that tools look for above a tree."""
        return {CARGO_FOLDER}.intersection(map(posixpath.dirname, self.wiring.files))

    def readable(self, top: Path) -> tuple[str, ...]:
        return (*(str(top / each) for each in (*self.libraries, *sorted(self.shared_folders))), *self.stores)

    def variables(self, top: Path, env: Mapping[str, str]) -> dict[str, str]:
        """Returns those to set on top of `env`."""
        found = {name: str(top / path) for name, path in self.wiring.variables.items()}
        for name, path in self.wiring.first_on.items():
            others = (each for each in env.get(name, "").split(os.pathsep) if each not in ("", str(top / path)))
            found[name] = os.pathsep.join((str(top / path), *others))
        return found

    @asynccontextmanager
    async def installing(self, slot: Slot, root: Path, target: str, *, is_clone: bool) -> AsyncIterator[None]:
        """Surrounds a set-up. `target` is the root on the host, to which a clone is sent from here for each command."""
        if not self.libraries:
            yield
            return
        await self._write(slot, root, target)
        if is_clone:
            await in_thread(on_host.replace_manifests, None, str(root), self.manifests, abandon=False)
        else:
            await slot.call(on_host.replace_manifests, target, dict(self.manifests))
        try:
            yield
        finally:
            if is_clone:  # a Gate's checkout that is left so has no set-up, and is put back whole
                with anyio.CancelScope(shield=True):
                    await in_thread(on_host.put_back_manifests, None, str(root), abandon=False)
        if not is_clone:
            await slot.call(on_host.put_back_manifests, target)
        await self._link(slot, target)

    async def restore(self, slot: Slot, root: Path, target: str) -> None:
        """Gives a clone its files and links again, which an earlier Worker may have replaced."""
        if self.libraries:
            await self._write(slot, root, target)
            await self._link(slot, target)

    async def lost_links(self, slot: Slot, top: Path) -> Sequence[str]:
        links = {path: target for path, target in self.wiring.links.items() if "/.bin/" not in path}
        return await slot.call(on_host.lost_links, str(top), links) if links else ()

    async def _write(self, slot: Slot, root: Path, target: str) -> None:
        await slot.call(on_host.write, posixpath.dirname(target), self.wiring.files)
        if str(root) != target:  # a host is sent the shared folders from here
            await in_thread(on_host.write, None, str(root.parent), self.wiring.files, abandon=False)

    async def _link(self, slot: Slot, target: str) -> None:
        wiring = self.wiring
        await slot.call(on_host.link, posixpath.dirname(target), wiring.links, wiring.python_hook, list(self.venvs))
