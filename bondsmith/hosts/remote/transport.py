"""What a way of reaching hosts must provide: a Python process there, and bytes to and from it.

Its methods run on asyncio. They raise `OSError` for what may pass, and `BondsmithError` for what the user must mend.
"""

from typing import Protocol

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.config.hosts import HostSettings

START = ("-ISc", "import sys;exec(sys.stdin.buffer.readline())")  # no quote in it, so any login shell passes it on


class Wire(Protocol):
    async def open(self) -> None:
        """Starts Python with `START`. It may wait for room on the host, but not for a host that is silent."""

    async def write(self, data: bytes) -> None: ...

    async def read(self) -> bytes:
        """Some of its output. Once that has ended, it raises with the end of its standard error."""

    async def close(self, broken: bool) -> None:
        """Ends its input. It is called even if `open` failed, and never raises."""


class Transport(Protocol):
    shared: bool  # an idle wire takes up room that others could use, and the room can change

    def wire(self) -> Wire: ...

    async def capacity(self) -> int | None:
        """How many wires fit now. None leaves it to the machine's cores."""

    async def close(self) -> None: ...


class Ended(OSError):
    """The process at the other end of a wire has ended."""


def transport_for(name: str, settings: HostSettings) -> Transport:
    if settings.ssh:
        from bondsmith.hosts.remote.ssh import Ssh

        return Ssh(name, settings)
    try:
        from bondsmith.hosts.remote.dask import Dask
    except ImportError as error:
        fix = "install Bondsmith with its extra `dask`: pip install 'bondsmith[dask]'"
        raise EnvironmentFailed(f"needs Dask: {error}", where=f"host {name}", fix=fix) from None
    return Dask(name, settings)
