"""Runs git: with nothing inherited that points it elsewhere, no hooks, no prompts and a time limit."""

import os
import signal
import subprocess
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import anyio
from anyio.abc import Process

from bondsmith.base.errors import EnvironmentFailed

Env = Mapping[str, str]
TIME_LIMIT = 3600
MAX_OUTPUT_BYTES = 256 * 2**20
ANY_CODE = range(256)
MEND = "check the free disk space, the permissions, and that git is 2.38 or newer; then try again"

_ALWAYS = {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
_NO_CODE = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=")


class GitFailed(EnvironmentFailed):
    """Git ran, and did not do what it was asked."""


@dataclass(frozen=True)
class GitOutput:
    code: int
    out: bytes
    said: str  # on standard error

    @property
    def text(self) -> str:
        return os.fsdecode(self.out).removesuffix("\n")

    @property
    def fields(self) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.out).split("\0")[:-1]


def isolated_environment(**variables: object) -> dict[str, str]:
    """An environment in which nobody's own git config counts, so that equal commits give equal answers."""
    no_config = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
    given = {name: str(value) for name, value in variables.items()}
    return {"PATH": os.environ.get("PATH", os.defpath), **no_config, **given}


async def run_git(
    args: Sequence[str],
    env: Env,
    *,
    cwd: Path | str = "/",
    stdin: bytes | IO[bytes] = b"",
    stdout: IO[bytes] | None = None,
    codes: Container[int] = (0,),
    limit: int | None = None,
    lock: int | None = None,
) -> GitOutput:
    """Raises `GitFailed` unless git exits with one of `codes`, or is cut off once it has printed `limit` bytes.

    Git shares the descriptor `lock`, so that the lock lasts as long as git does, even if this process is killed.
    """
    try:
        process = await anyio.open_process(
            ["git", *_NO_CODE, *args],
            stdin=(subprocess.PIPE if stdin else subprocess.DEVNULL) if isinstance(stdin, bytes) else stdin,
            stdout=stdout or subprocess.PIPE,
            cwd=cwd,
            env={**env, **_ALWAYS},
            start_new_session=True,
            pass_fds=() if lock is None else (lock,),
        )
    except OSError as error:
        fix = "install git 2.38 or newer" if error.filename == "git" else MEND
        raise EnvironmentFailed(f"git could not be started: {error}", fix=fix) from None
    ran = await _outcome(process, stdin if isinstance(stdin, bytes) else b"", limit or MAX_OUTPUT_BYTES)
    if ran.code in codes or len(ran.out) == limit:
        return ran
    raise GitFailed(f"git {args[0]} failed: {ran.said or f'it ended with {ran.code}'}", fix=MEND)


async def _outcome(process: Process, stdin: bytes, limit: int) -> GitOutput:
    out, said = bytearray(), bytearray()

    async def feed_then_listen() -> None:
        if process.stdin:
            with suppress(anyio.BrokenResourceError):
                await process.stdin.send(stdin)
                await process.stdin.aclose()
        if process.stderr:
            async for chunk in process.stderr:
                said.extend(chunk)
                del said[:-2000]

    try:
        with anyio.move_on_after(TIME_LIMIT):
            async with anyio.create_task_group() as group:
                group.start_soon(feed_then_listen)
                await _read(process, out, limit)
            await process.wait()
    finally:
        _end(process)
        with anyio.CancelScope(shield=True):
            await process.aclose()
    return GitOutput(await process.wait(), bytes(out[:limit]), said.decode(errors="replace").strip())


async def _read(process: Process, out: bytearray, limit: int) -> None:
    if process.stdout:
        async for chunk in process.stdout:
            out.extend(chunk)
            if len(out) >= limit:
                _end(process)
                break


def _end(process: Process) -> None:
    """Ends git with what it started, such as ssh."""
    if process.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
