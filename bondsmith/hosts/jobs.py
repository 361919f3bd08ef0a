"""Both ends of a talk with a keeper, near or far: the job that it is given, and its replies."""

import os
from collections.abc import Awaitable, Callable
from typing import Any

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.home.paths import INSIDE
from bondsmith.hosts.port import Ending, Process, Sink
from bondsmith.hosts.runtime.monitor import AFTER_SECONDS
from bondsmith.hosts.runtime.reaping import MARK

Job = dict[str, Any]
GRACE_SECONDS = 5
GET_A_SANDBOX = "install bubblewrap, and allow it user namespaces"


def job_for(process: Process, home: str, mark: str) -> Job:
    """`mark` is the pool's, so that a sweep finds the processes of one pool only."""
    env = {**process.inherited, **process.env, INSIDE: home, MARK: f"{mark}-{os.urandom(6).hex()}"}
    if "PWD" in env:
        env["PWD"] = process.cwd
    return {**vars(process), "env": env, "inherited": None}


async def follow(receive: Callable[[], Awaitable[Any]], stdout: Sink, stderr: Sink) -> Ending | bytes:
    """Passes output on until the job ends. If the keeper dies first, it gives what that complained of."""
    while True:
        match await receive():
            case ("stdout", data):
                stdout(data)
            case ("stderr", data):
                stderr(data)
            case ("ending", *fields):
                return Ending(*fields)
            case ("died", complaint):
                return bytes(complaint)
            case _:
                return b""


def seconds_to_end(job: Job) -> float:
    """How long a keeper may take once its lifeline is cut."""
    return GRACE_SECONDS + (AFTER_SECONDS if job["after"] else 0)


def confined(mode: str, problem: str, host: str) -> bool:
    if mode == "on" and problem:
        fix = f'{GET_A_SANDBOX}; or set sandbox = "auto" in the home\'s config.toml'
        raise EnvironmentFailed(f'sandbox = "on", but {problem}', where=f"host {host}", fix=fix)
    return mode != "off" and not problem


def without_keeper(complaint: bytes, seconds: float, host: str) -> Ending:
    """A keeper that was killed says nothing. One that could not start says why."""
    if complaint:
        what = f"a process could not be started: {complaint.decode(errors='replace').strip()[-500:]}"
        raise EnvironmentFailed(what, where=f"host {host}", fix="run `bondsmith doctor`")
    return Ending("signalled", None, seconds)
