"""Runs the dashboard on a thread of its own, for `ui` and `demo --ui`."""

import errno
import os
import re
import secrets
import signal
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import main_thread

from bondsmith.base.errors import BadInput, EnvironmentFailed
from bondsmith.home.paths import Home

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 7411
TOKEN_VARIABLE = "BONDSMITH_UI_TOKEN"


@contextmanager
def serving(home: Home, port: int | None = None) -> Iterator[str]:
    """Serves, and yields the URL to open. With no port: the default one if it is free, or any."""
    token, listener = _token(), _listener(port)
    url = f"http://{LOOPBACK}:{listener.getsockname()[1]}/?token={token}"
    near_end, far_end = socket.socketpair()  # closing one end stops the server
    with ThreadPoolExecutor(1, "dashboard") as thread, near_end, far_end:
        server = thread.submit(_serve, home, listener, token, far_end)
        try:
            yield url
        finally:
            near_end.close()
            server.result()


def until_stopped() -> None:
    """Returns at Ctrl-C or SIGTERM."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(0.5)  # a signal that lands on the server's thread does not end this sleep
    signal.signal(signal.SIGTERM, before)


def _serve(home: Home, listener: socket.socket, token: str, stop: socket.socket) -> None:
    try:
        from bondsmith.ui.app import serve

        serve(home, listener, token, stop)
    except BaseException:
        signal.pthread_kill(main_thread().ident or 0, signal.SIGINT)  # the main thread then reports the cause
        raise


def _token() -> str:
    token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(24)
    if not re.fullmatch(r"[\w-]{16,256}", token, re.ASCII):
        raise BadInput("is no token", where=TOKEN_VARIABLE, fix="use 16 to 256 letters, digits, '-' and '_'")
    return token


def _listener(port: int | None) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, DEFAULT_PORT if port is None else port), backlog=128)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listener(0)
        what = f"cannot be listened on: {os.strerror(error.errno or 0)}"
        fix = "choose another, or any: bondsmith ui --port 0"
        raise EnvironmentFailed(what, where=f"port {port}", fix=fix) from None
