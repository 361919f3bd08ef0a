"""Runs git with no hooks and no prompts, and with limits on its time and output."""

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
from bondsmith.git.plumbing import ALWAYS, GIT

Env = Mapping[str, str]
TIME_LIMIT = 3600
MAX_OUTPUT_BYTES = 256 * 2**20
ANY_CODE = range(256)
CHECK_MACHINE = "check the free disk space, the permissions, and that git is 2.38 or newer; then try again"
CHECK_REMOTE = "check the URL, the network, and that `git ls-remote` reaches it with no prompt"


class GitFailed(EnvironmentFailed):
    """Git ran, and did not do what it was asked."""


@dataclass(frozen=True)
class GitOutput:
    code: int
    out: bytes
    stderr: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.out).removesuffix("\n")

    @property
    def fields(self) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.out).split("\0")[:-1]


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
            [*GIT, *args],
            stdin=(subprocess.PIPE if stdin else subprocess.DEVNULL) if isinstance(stdin, bytes) else stdin,
            stdout=stdout or subprocess.PIPE,
            cwd=cwd,
            env={**env, **ALWAYS},
            start_new_session=True,
            pass_fds=() if lock is None else (lock,),
        )
    except OSError as error:
        fix = "install git 2.38 or newer" if error.filename == "git" else CHECK_MACHINE
        raise EnvironmentFailed(f"git could not be started: {error}", fix=fix) from None
    output = await _communicate(process, stdin if isinstance(stdin, bytes) else b"", limit or MAX_OUTPUT_BYTES)
    if output.code in codes or len(output.out) == limit:
        return output
    raise GitFailed(f"git {args[0]} failed: {output.stderr or f'it ended with {output.code}'}", fix=CHECK_MACHINE)


async def _communicate(process: Process, stdin: bytes, limit: int) -> GitOutput:
    out, stderr = bytearray(), bytearray()

    async def feed_then_read_stderr() -> None:
        if process.stdin:
            with suppress(anyio.BrokenResourceError):
                await process.stdin.send(stdin)
                await process.stdin.aclose()
        if process.stderr:
            async for chunk in process.stderr:
                stderr.extend(chunk)
                del stderr[:-2000]

    try:
        with anyio.move_on_after(TIME_LIMIT):
            async with anyio.create_task_group() as group:
                group.start_soon(feed_then_read_stderr)
                if process.stdout:
                    async for chunk in process.stdout:
                        out.extend(chunk)
                        if len(out) >= limit:
                            _kill(process)
                            break
            await process.wait()
    finally:
        _kill(process)
        with anyio.CancelScope(shield=True):
            await process.aclose()
    return GitOutput(await process.wait(), bytes(out[:limit]), stderr.decode(errors="replace").strip())


def _kill(process: Process) -> None:
    """Kills git with what it started, such as ssh."""
    if process.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
