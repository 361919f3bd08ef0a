"""Runs a job on the user's terminal, in its sandbox.

The job gets a terminal of its own, and bytes are copied between the two. With the user's, it could type into
their shell.
"""

import os
import select
import signal
import subprocess
import termios
import tty
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.base.refusals import Refusal
from bondsmith.hosts.runtime import frames
from bondsmith.hosts.runtime.lease import Lease
from bondsmith.hosts.runtime.sandbox.launch import Launch

KEYS, SCREEN = 0, 1
CHUNK = 2**16


def run(home: Path, job: dict[str, Any]) -> list[Refusal]:
    """Returns what the sandbox refused. Raises EnvironmentFailed if the job did not start."""
    with closing(Lease(str(home))) as lease, _own_terminal() as (ours, its):
        launch, pipe = Launch(lease, {**job, "stdin": b"", "terminal": its}), subprocess.PIPE
        try:
            with subprocess.Popen(launch.argv, stdin=pipe, stdout=pipe, stderr=pipe, **launch.options) as monitor:
                assert monitor.stdin and monitor.stdout and monitor.stderr
                launch.started()
                frames.write(monitor.stdin.fileno(), launch.request)
                replies = _copy_until_it_ends(ours, monitor.stdout.fileno())
                errors = monitor.stderr.read()
        finally:
            refused = launch.close()
    messages = list(iter(lambda: frames.take(replies), None))
    if errors or any(message[:2] == ("ending", "no_program") for message in messages):
        cause = b"".join([errors, *(message[1] for message in messages if message[0] == "stderr")])
        what = f"did not start: {cause.decode(errors='replace').strip()}"
        raise EnvironmentFailed(what, where=job["argv"][0], fix="bondsmith doctor")
    return refused


@contextmanager
def _own_terminal() -> Iterator[tuple[int, int]]:
    """Opens a terminal like the user's, which meanwhile passes on every key. Ctrl-C is then the harness's to handle."""
    ours, its = os.openpty()
    modes = termios.tcgetattr(KEYS)

    def resize(*_: object) -> None:
        termios.tcsetwinsize(ours, termios.tcgetwinsize(SCREEN))

    termios.tcsetattr(its, termios.TCSANOW, modes)
    resize()
    usual = signal.signal(signal.SIGWINCH, resize)
    tty.setraw(KEYS, termios.TCSADRAIN)
    try:
        yield ours, its
    finally:
        signal.signal(signal.SIGWINCH, usual)
        with suppress(termios.error):  # the user has closed the window
            termios.tcsetattr(KEYS, termios.TCSADRAIN, modes)
        os.close(ours)
        os.close(its)


def _copy_until_it_ends(terminal: int, monitor: int) -> bytearray:
    """Returns what the monitor replied."""
    replies, typed, sources = bytearray(), b"", [terminal, monitor]
    os.set_blocking(terminal, False)
    while True:
        running = monitor in sources
        keys = [KEYS] if running and not typed else []
        readable, writable, _ = select.select(sources + keys, [terminal] if typed else [], [], None if running else 0)
        if terminal in readable:
            frames.write(SCREEN, os.read(terminal, CHUNK))
        elif not running:
            return replies
        if writable:
            typed = typed[os.write(terminal, typed) :]
        if KEYS in readable and not (typed := os.read(KEYS, CHUNK)):
            raise KeyboardInterrupt  # the user has closed the window
        if monitor in readable:
            replies += (data := os.read(monitor, CHUNK))
            sources = sources if data else [terminal]
