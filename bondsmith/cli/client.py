"""Asks the home's supervisor, and starts one where none runs."""

import json
import os
import socket
import subprocess
import sys
from contextlib import chdir, nullcontext
from typing import Any

from bondsmith import __version__
from bondsmith.base.environment import child_environment
from bondsmith.base.errors import BondsmithError, EnvironmentFailed, Exit, NotTheUser
from bondsmith.base.locks import holding
from bondsmith.base.redaction import is_secret
from bondsmith.home.paths import SOCKET, Home

TRIES = 4
MAX_SOCKET_PATH = 100
MAX_LOG_BYTES = 10 * 2**20


def refuse_workers(home: Home) -> None:
    if home.started_this_process:
        raise NotTheUser


def ask(home: Home, op: str, /, **args: object) -> Any:
    """Sends a request and returns its result. Each is safe to repeat, so one that gets no reply is sent again."""
    refuse_workers(home)
    if "name" in args:
        home.feature(str(args["name"]))
    for _ in range(TRIES):
        with _connect(home) or _start(home) as connection:
            if reply := _exchange(connection, op, args):
                return _result(reply)
    raise _failed(home, "does not answer")


def ask_if_running(home: Home, op: str, /, **args: object) -> None:
    refuse_workers(home)
    if connection := _connect(home):
        with connection:
            _result(_exchange(connection, op, args) or {"result": None})


def _exchange(connection: socket.socket, op: str, args: dict[str, object]) -> dict[str, Any] | None:
    request = {"version": __version__, "op": op, "args": args, "env": dict(os.environ)}
    try:
        connection.sendall(f"{json.dumps(request)}\n".encode())
        with connection.makefile("rb") as replies:
            reply: dict[str, Any] = json.loads(replies.readline())
    except (OSError, ValueError):
        return None
    return reply


def _result(reply: dict[str, Any]) -> Any:
    if "error" in reply:
        error = BondsmithError(reply["error"])
        error.exit_code = Exit(reply["code"])
        raise error
    return reply["result"]


def _connect(home: Home) -> socket.socket | None:
    path, connection = home.run / SOCKET, socket.socket(socket.AF_UNIX)
    too_long = len(os.fsencode(path)) > MAX_SOCKET_PATH
    try:
        with chdir(home.run) if too_long else nullcontext():
            connection.connect(SOCKET if too_long else str(path))
    except (FileNotFoundError, ConnectionRefusedError):
        connection.close()
        return None
    return connection


def make_run_folder(home: Home) -> None:
    home.make_private()
    home.run.mkdir(exist_ok=True)
    home.run.chmod(0o700)


def _start(home: Home) -> socket.socket:
    make_run_folder(home)
    with holding(home.run / "start.lock"):
        for _ in range(TRIES):
            if connection := _connect(home):
                return connection
            _spawn(home)
    raise _failed(home, "does not stay up")


def _spawn(home: Home) -> None:
    """Starts a supervisor. It gets no secret: each request brings the environment of its own command."""
    path = home.run / "supervisor.log"
    if path.exists() and path.stat().st_size > MAX_LOG_BYTES:
        path.replace(path.with_suffix(".log.old"))
    env = child_environment(os.environ, keep=lambda name: not is_secret(name, os.environ[name]))
    argv = [sys.executable, "-P", "-m", "bondsmith.supervisor", str(home.path)]
    with path.open("ab") as log:
        starter = subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, env=env, start_new_session=True
        )
    with starter:
        assert starter.stdout
        if not starter.stdout.readline():
            raise _failed(home, "did not start")


def _failed(home: Home, what: str) -> EnvironmentFailed:
    return EnvironmentFailed(f"the supervisor {what}", fix=f"see the end of {home.run / 'supervisor.log'}")
