"""The deputy: serves one slot on a remote host, over its standard input and output.

It calls functions of this package and starts keepers. Each side sends beats. When its input ends or goes silent,
it ends all that it started, and itself.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import queue
import select
import subprocess
import threading
import time
import traceback
from typing import Any

from . import frames, monitor, reaping
from .lease import Lease, LeaseFailed, keeper_environment, release

GREETING = b"\0bondsmith deputy\0"  # anything before it is from the user's shell
BEATS = 3  # in the time after which a silent link is lost


class Deputy:
    def __init__(self, home: str, lost_after: float) -> None:
        self.lease, self.lost_after = Lease(home), lost_after
        self.requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.keeper: subprocess.Popen[bytes] | None = None
        self.writing = threading.Lock()

    def listen(self) -> None:
        """Never waits on the other threads, which may be stuck writing to a dead link."""
        buffer = bytearray()
        while select.select([0], [], [], self.lost_after)[0] and (data := os.read(0, frames.CHUNK)):
            buffer += data
            while message := frames.take(buffer):
                if message[0] == "run":
                    self.start_keeper(*message[1:])
                elif message[0] == "stop":
                    self.cut_lifeline()
                elif message[0] == "call":
                    self.requests.put((self.call, message[1:]))

    def beat(self) -> None:
        while True:
            self.send(frames.pack("beat"))
            time.sleep(self.lost_after / BEATS)

    def work(self) -> None:
        try:
            while True:
                action, arguments = self.requests.get()
                action(*arguments)
        except Exception:
            traceback.print_exc()  # the home shows the end of it
            self.leave()

    def call(self, module: str, name: str, args: list[Any], kwargs: dict[str, Any]) -> None:
        try:
            function = getattr(importlib.import_module(f".{module}", __package__), name)
            self.send(frames.pack("value", function(self.lease, *args, **kwargs)))
        except (LeaseFailed, OSError) as error:
            self.send(frames.pack("failed", str(error)))

    def start_keeper(self, job: dict[str, Any], confined: bool) -> None:
        argv, order = self.lease.keeper(job, confined)
        pipe = subprocess.PIPE
        self.keeper = started = subprocess.Popen(
            argv,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd="/",
            env=keeper_environment(),
            start_new_session=True,
            pass_fds=self.lease.held,
        )
        assert started.stdin
        with contextlib.suppress(BrokenPipeError):
            started.stdin.write(order)
            started.stdin.flush()
        self.requests.put((self.relay, (started, job["env"][reaping.MARK])))

    def relay(self, started: subprocess.Popen[bytes], mark: str) -> None:
        """Passes the keeper's replies on, and holds the last back until nothing of the job is left."""
        assert started.stdout and started.stderr
        buffer = bytearray()
        with started:
            while (message := frames.read(started.stdout.fileno(), buffer)) and message[0] != "ending":
                self.send(frames.pack(*message))
            complaint = started.stderr.read()
            self.cut_lifeline()
        if started.returncode:
            reaping.end_marked(mark)
        self.send(frames.pack(*(message or ("died", complaint))))

    def cut_lifeline(self) -> None:
        if self.keeper and self.keeper.stdin:
            with contextlib.suppress(OSError):
                self.keeper.stdin.close()

    def send(self, data: bytes) -> None:
        unsent = memoryview(data)
        with self.writing:
            while unsent:
                unsent = unsent[monitor.write_some(1, unsent) :]

    def leave(self) -> None:
        self.cut_lifeline()
        with contextlib.suppress(subprocess.TimeoutExpired):
            if self.keeper:
                self.keeper.wait(2 * monitor.AFTER_SECONDS)
        with contextlib.suppress(OSError):
            release(self.lease)
        reaping.kill(-os.getpid())  # with any git that it is waiting for


def serve(home: str, lost_after: float) -> None:
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    deputy = Deputy(home, lost_after)
    deputy.send(GREETING)
    for duty in (deputy.beat, deputy.work):
        threading.Thread(target=duty, daemon=True).start()
    try:
        deputy.listen()
    finally:
        deputy.leave()
