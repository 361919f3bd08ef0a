"""The supervisor's process: one per home, behind a socket that only its owner can use."""

import gc
import json
import logging
import os
import resource
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import SocketAttribute, SocketStream
from anyio.streams.buffered import BufferedByteReceiveStream

from bondsmith import __version__
from bondsmith.config.settings import Settings, load_settings
from bondsmith.driver.messages import Stop
from bondsmith.errors import BadInput, EnvironmentFailed, NotTheUser
from bondsmith.evidence.gates.service import GateService
from bondsmith.hosts.pool import HostPool
from bondsmith.store import atomic
from bondsmith.store.home import Home
from bondsmith.store.presence import CARD, SOCKET, holding
from bondsmith.supervisor import peers, requests
from bondsmith.supervisor.context import Services
from bondsmith.supervisor.supervisor import Supervisor
from bondsmith.workers.crew import Crew

MAX_REQUEST_BYTES = 16 * 2**20
REQUEST_SECONDS = 30


def run(home: Home, *, stay: bool, on_ready: Callable[[], None]) -> None:
    """Waits for a supervisor that is leaving. Without `stay`, leaves when idle."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    gc.freeze()  # no later collection need look at what was imported
    os.chdir(home.run)  # a socket's name may be only about 100 bytes long, and a home's path can be longer
    with suppress(ValueError, OSError):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (10_240 if most < 0 else min(most, 65_536), most))
    with holding(home.run / "supervisor.lock"):
        anyio.run(partial(_serve, home, stay=stay, on_ready=on_ready), backend="trio")


async def _serve(home: Home, *, stay: bool, on_ready: Callable[[], None]) -> None:
    async with HostPool(home) as pool, anyio.create_task_group() as tasks:
        supervisor = Supervisor(Services(home, GateService(home, pool), Crew(pool)), pool, tasks)
        listener = await anyio.create_unix_listener(SOCKET, mode=0o600)
        with _announced(home), anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
            tasks.start_soon(listener.serve, partial(_converse, supervisor))
            tasks.start_soon(_on_signal, supervisor, signals)
            if not stay:
                tasks.start_soon(_leave_when_idle, supervisor, _idle_seconds(home))
            on_ready()
            await supervisor.done.wait()
        tasks.cancel_scope.cancel()


@contextmanager
def _announced(home: Home) -> Iterator[None]:
    atomic.replace(home.run / CARD, json.dumps({"pid": os.getpid(), "version": __version__}))
    try:
        with holding(home.run / CARD):
            yield
    finally:
        Path(SOCKET).unlink(missing_ok=True)


def _idle_seconds(home: Home) -> float:
    try:
        return load_settings(home.settings).idle_seconds
    except BadInput:  # the command that started this supervisor is told of it
        return Settings().idle_seconds


async def _leave_when_idle(supervisor: Supervisor, seconds: float) -> None:
    await supervisor.idle_for(seconds)
    supervisor.done.set()


async def _on_signal(supervisor: Supervisor, signals: Any) -> None:
    async for _ in signals:
        await supervisor.wind_up(Stop("the supervisor was stopped"))
        supervisor.done.set()


async def _converse(supervisor: Supervisor, stream: SocketStream) -> None:
    """One request and one reply, each a line of JSON. A client that gets no reply asks again."""
    broken = (anyio.BrokenResourceError, anyio.IncompleteRead, anyio.DelimiterNotFound, TimeoutError, OSError)
    async with stream:
        with supervisor.busy(), suppress(*broken):
            with anyio.fail_after(REQUEST_SECONDS):
                line = await BufferedByteReceiveStream(stream).receive_until(b"\n", MAX_REQUEST_BYTES)
            if not supervisor.done.is_set():
                pid = peers.peer_pid(stream.extra(SocketAttribute.raw_socket))
                reply = await requests.reply_to(_answer(supervisor, line, pid))
                await stream.send(f"{json.dumps(reply)}\n".encode())


async def _answer(supervisor: Supervisor, line: bytes, pid: int | None) -> object:
    request = json.loads(line)
    if peers.is_ours(pid, but_for=supervisor.notices.pids):
        raise NotTheUser
    if request["version"] != __version__ and request["op"] != "shut_down":
        what = f"this command is Bondsmith {request['version']}, and the running supervisor is {__version__}"
        raise EnvironmentFailed(what, fix="let its Steps end, then resume: bondsmith supervisor stop --drain")
    return await requests.answer(supervisor, request["op"], request["env"], request["args"])
