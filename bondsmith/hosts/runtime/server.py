"""Serves one slot on a remote host, over its standard input and output.

It calls functions of this package and starts monitors. Each side sends heartbeats. When its input ends or goes
silent, it ends all that it started, and itself.
"""

from __future__ import annotations

import contextlib
import os
import pkgutil
import queue
import select
import subprocess
import threading
import time
import traceback
from typing import Any

from . import frames, monitor, reaping
from .lease import HostError, Lease
from .sandbox.launch import Launch

GREETING = b"\0bondsmith server\0"  # anything before it is from the user's shell
HEARTBEATS = 3  # in the time after which a silent link is lost


class Server:
    def __init__(self, home: str, lost_after: float) -> None:
        self.lease, self.lost_after = Lease(home), lost_after
        self.requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.running: subprocess.Popen[bytes] | None = None
        self.launch: Launch | None = None
        self.writing = threading.Lock()

    def listen(self) -> None:
        """Never waits on the other threads, which may be stuck writing to a dead link."""
        buffer = bytearray()
        while select.select([0], [], [], self.lost_after)[0] and (data := os.read(0, frames.CHUNK)):
            buffer += data
            while message := frames.take(buffer):
                if message[0] == "run":
                    self.start_monitor(*message[1:])
                elif message[0] == "stop":
                    self.stop_monitor()
                elif message[0] == "call":
                    self.requests.put((self.call, message[1:]))

    def send_heartbeats(self) -> None:
        while True:
            self.send(frames.pack("heartbeat"))
            time.sleep(self.lost_after / HEARTBEATS)

    def work(self) -> None:
        try:
            while True:
                action, arguments = self.requests.get()
                action(*arguments)
        except Exception:
            traceback.print_exc()  # the home shows the end of it
            self.exit()

    def call(self, name: str, args: list[Any], kwargs: dict[str, Any]) -> None:
        try:
            self.send(frames.pack("value", pkgutil.resolve_name(name)(self.lease, *args, **kwargs)))
        except (HostError, OSError) as error:
            self.send(frames.pack("failed", str(error)))

    def start_monitor(self, job: dict[str, Any]) -> None:
        pipe = subprocess.PIPE
        try:
            self.launch = launch = Launch(self.lease, job)
            self.running = started = subprocess.Popen(
                launch.argv, stdin=pipe, stdout=pipe, stderr=pipe, **launch.options
            )
        except (HostError, OSError) as error:
            self.requests.put((self.send, (frames.pack("died", str(error).encode(errors="replace")),)))
            return
        assert started.stdin
        launch.started()
        frames.write(started.stdin.fileno(), launch.request)
        self.requests.put((self.relay, (started, launch, job["env"][reaping.JOB_ID])))

    def relay(self, started: subprocess.Popen[bytes], launch: Launch, job_id: str) -> None:
        """Passes the monitor's replies on, and holds the last back until nothing of the job is left."""
        assert started.stdout and started.stderr
        buffer = bytearray()
        with started:
            while (message := frames.read(started.stdout.fileno(), buffer)) and message[0] != "ending":
                launch.watch(message[1])
                self.send(frames.pack(*message))
            errors = started.stderr.read()
            self.stop_monitor()
        if started.returncode:
            reaping.end_jobs(job_id)
        for refusal in launch.close():
            self.send(frames.pack("refused", *refusal))
        self.send(frames.pack(*(message or ("died", errors))))

    def stop_monitor(self) -> None:
        if self.running and self.running.stdin:
            with contextlib.suppress(OSError):
                self.running.stdin.close()

    def send(self, data: bytes) -> None:
        unsent = memoryview(data)
        with self.writing:
            while unsent:
                unsent = unsent[monitor.write_some(1, unsent) :]

    def exit(self) -> None:
        self.stop_monitor()
        with contextlib.suppress(subprocess.TimeoutExpired):
            if self.running:
                self.running.wait(2 * monitor.AFTER_SECONDS)
        with contextlib.suppress(OSError):
            self.lease.scratch.close()  # the locks stay with a monitor that is stuck
            if self.launch:
                self.launch.close()
        reaping.kill(-os.getpid())  # with any git that it is waiting for


def serve(home: str, lost_after: float) -> None:
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    server = Server(home, lost_after)
    server.send(GREETING)
    for task in (server.send_heartbeats, server.work):
        threading.Thread(target=task, daemon=True).start()
    try:
        server.listen()
    finally:
        server.exit()
