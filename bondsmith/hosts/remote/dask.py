"""A Dask cluster. Each channel is one task, which Dask places, and two queues on the scheduler."""

import asyncio
import logging
import os
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import distributed

from bondsmith.base.errors import BadInput, BondsmithError
from bondsmith.config.settings import HostSettings
from bondsmith.hosts.remote.transport import START, ProcessEnded

QUEUED = 8  # messages on the scheduler, each way
_dask: Any = distributed  # which is mostly untyped
logging.getLogger("distributed").setLevel(logging.CRITICAL)  # a lost worker is reported by us, once


class Dask:
    shared = True

    def __init__(self, name: str, settings: HostSettings) -> None:
        self._where, self.settings = f"host {name}", settings
        self._client: Any = None
        self._connecting = asyncio.Lock()

    def channel(self) -> "DaskChannel":
        return DaskChannel(self)

    async def capacity(self) -> int:
        client = await self.client()
        try:
            async with _deadline(self.settings.lost_after):
                return max(sum((await client.nthreads()).values()), 1)  # one task wakes a cluster that scales itself
        except OSError:
            await self.close()
            raise

    async def close(self) -> None:
        if client := self._client:
            self._client = None
            with suppress(OSError):
                async with _deadline(2):
                    await client.close()

    async def client(self) -> Any:
        async with self._connecting:
            if not self._client or self._client.status != "running":
                await self.close()
                settings, security = self.settings, self._security()
                wait = min(settings.lost_after, 3)  # Dask keeps trying for this long, even when it is refused
                async with _deadline(wait + settings.lost_after):
                    self._client = _dask.Client(
                        settings.dask, asynchronous=True, set_as_default=False, security=security, timeout=wait
                    )
                    await self._client
            return self._client

    def _security(self) -> Any:
        """Builds the TLS settings. What the host's table leaves out comes from Dask's own config."""
        settings = self.settings
        if not (settings.dask or "").startswith("tls://"):
            return None
        given = {
            "tls_ca_file": settings.tls_ca,
            "tls_client_cert": settings.tls_cert,
            "tls_client_key": settings.tls_key,
        }
        files = {name: os.path.expanduser(path) for name, path in given.items() if path}
        try:
            security = _dask.Security(require_encryption=True, **files)
            if security.get_connection_args("client")["ssl_context"]:
                return security
            problem = "it has no certificates"
        except OSError as error:
            problem = f"its certificates cannot be used: {error}"
        problem = next((f"there is no file {path}" for path in files.values() if not os.path.isfile(path)), problem)
        raise BadInput(problem, where=self._where, fix="name PEM files in tls_ca, tls_cert and tls_key")


class DaskChannel:
    def __init__(self, cluster: Dask) -> None:
        self._cluster, self._seconds = cluster, cluster.settings.lost_after
        self._queues: list[Any] = []
        self._task: Any = None

    async def open(self) -> None:
        client, name = await self._cluster.client(), f"bondsmith-{os.urandom(8).hex()}"
        # Sent as source, so that the cluster needs nothing of ours installed.
        call = f"\nrelay({name!r}, {self._cluster.settings.python!r}, {START!r}, {2 * self._seconds})"
        source = Path(__file__).with_name("dask_task.py").read_text(encoding="utf-8") + call
        async with _deadline(self._seconds):
            for way in ("in", "out"):
                self._queues.append(await _dask.Queue(f"{name}-{way}", client, maxsize=QUEUED))
            await self._queues[0].put("first")
            self._task = client.submit(exec, source, {}, key=name, pure=False)
        while not await self._has_started():
            if self._task.done():
                raise ProcessEnded(f"its task failed: {await self._task.exception()}")

    async def _has_started(self) -> bool:
        async with _deadline(self._seconds):
            with suppress(TimeoutError):
                if (message := await self._queues[1].get(timeout=self._seconds / 2)) != "started":
                    raise ProcessEnded(message)
                return True
        return False

    async def write(self, data: bytes) -> None:
        async with _deadline(None):
            await self._queues[0].put(data, timeout=2 * self._seconds)

    async def read(self) -> bytes:
        async with _deadline(None):
            data: bytes | str = await self._queues[1].get(timeout=2 * self._seconds)
        if isinstance(data, str):
            raise ProcessEnded(data)
        return bytes(data)

    async def close(self, broken: bool) -> None:
        with suppress(OSError):
            async with _deadline(1):
                await self._queues[0].put("end")
        for queue in self._queues:
            queue.close()
        if self._task:
            self._task.release()


@asynccontextmanager
async def _deadline(seconds: float | None) -> AsyncIterator[None]:
    """Sets a time limit, and turns Dask's many errors for a lost cluster into `ConnectionError`."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except (ProcessEnded, TimeoutError, BondsmithError):
        raise
    except Exception as error:
        cause = error.__cause__ if isinstance(error.__cause__, ssl.SSLError) else error
        raise ConnectionError(str(cause) or type(cause).__name__) from None
