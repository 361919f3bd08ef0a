"""Runs one job, relays its output, holds it to its limits, and leaves no process of it behind.

The job comes on standard input, and is ended when that closes, for whatever reason.
One monitor starts per job, so it imports as little as it can.
"""

from __future__ import annotations

import _signal as signal  # type: ignore[import-not-found]  # `signal` itself imports `enum`, which is slow
import os
import select
import time

from . import confining, frames, reaping, watching

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STDIN, STDOUT = 0, 1
AFTER_SECONDS = 60
FOREVER = 1e8
WAITS = 20  # a time limit is split into this many waits
MAX_STRETCH = 10  # a Gate that waits for a processor may take this many times its limit


class Monitor:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job = job
        self.stopped = False  # the input is closed, so nobody listens
        self.leaders: list[int] = []
        self.processor = watching.ProcessorWaits() if job["kind"] == "gate" else None
        self.waited = 0.0  # for a processor, by the last command
        self.connections: watching.Connections | None = None
        self.pipes = {name: os.pipe() for name in ("stdout", "stderr")}
        self.streams = {ends[0]: name for name, ends in self.pipes.items()}
        self.signals, wake = os.pipe()
        for descriptor in (wake, STDOUT, *self.streams):
            os.set_blocking(descriptor, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "stopped", True))

    def run_job(self) -> None:
        job, adopts = self.job, reaping.adopt_orphans()
        if job["sandbox"] != "none":
            confining.shield_monitor()
        if job["proxy"]:
            for problem in confining.listen_for_proxy(job):
                self.reply("stderr", problem.encode())
        if job["kind"] == "gate" and job["sandbox"] != "none" and not job["is_isolated"]:
            self.connections = watching.Connections()
        if job["before"] or job["after"]:  # to signal or dial one another, all must share the monitor's restrictions
            confining.restrict(job)
        try:
            ending = (*self.run_in_order(), self.waited)
            if job["after"]:
                self.run(job["after"], b"", AFTER_SECONDS, None, to_the_end=True)
        finally:
            if adopts:
                reaping.end_adopted()
            else:
                reaping.end_jobs(job["env"][reaping.JOB_ID], self.leaders)
        for _ in range(WAITS):  # bounded, in case something that could not be ended still writes
            if not self.relay(select.select(list(self.streams), [], [], 0)[0]):
                break
        self.reply("ending", *ending, bool(self.connections and self.connections.seen))

    def run_in_order(self) -> tuple[str, int | None, float, bool]:
        job = self.job
        if job["before"] and (ending := self.run(job["before"], b"", job["timeout"], None))[:2] != ("exited", 0):
            return (*ending, True)
        return (*self.run(job["argv"], job["stdin"], job["limit"] or job["timeout"], job["silence"]), False)

    def run(
        self, argv: list[str], stdin: bytes, timeout: float | None, silence: float | None, to_the_end: bool = False
    ) -> tuple[str, int | None, float]:
        pid, feed = self.spawn(argv)
        if not pid:
            return "no_program", None, 0.0
        unsent, timeout, silence = memoryview(stdin), timeout or FOREVER, silence or FOREVER
        spent = quiet = measured = self.waited = 0.0
        while (status := reap(pid)) is None:
            left = min(timeout + self.waited, timeout * MAX_STRETCH) - spent
            if left <= 0 or quiet >= silence or (self.stopped and not to_the_end):
                reaping.kill(-pid)
                return "timeout" if left <= 0 else "silent" if quiet >= silence else "signalled", None, spent
            if feed and not unsent:
                os.close(feed)
                feed = 0
            interval = min(min(timeout, silence) / WAITS, max(left, 0.01), silence - quiet)
            period = min(max(spent / WAITS, 0.05), 1)  # of measuring: a process that has ended can no longer be asked
            interval = min(interval, period) if self.processor else interval
            began = time.monotonic()
            readable, writable = self.wait(list(self.streams), [feed] if feed else [], interval)
            has_output = self.relay(readable)
            # A wait that took longer than it should means that the machine slept, which does not count.
            awake = min(time.monotonic() - began, interval + 0.001)
            spent, quiet = spent + awake, 0.0 if has_output else quiet + awake
            if self.processor and spent - measured >= min(period, left):
                self.waited += min(self.processor.since_last_asked(), spent - self.waited)
                measured = spent
            if writable:
                unsent = unsent[write_some(feed, unsent) :]
        if os.WIFSIGNALED(status):
            return "signalled", os.WTERMSIG(status), spent
        return "exited", os.WEXITSTATUS(status), spent

    def spawn(self, argv: list[str]) -> tuple[int, int]:
        """Returns the new process's id, or 0 if it could not start, and the pipe to its standard input."""
        (stdin, feed), (failure, failed) = os.pipe(), os.pipe()
        if not (pid := os.fork()):
            try:
                self.exec_child(argv, stdin)
            except (OSError, ValueError) as error:
                os.write(failed, f"cannot start {argv[0]}: {error}\n".encode(errors="replace")[:4000])
            finally:
                os._exit(127)
        os.close(stdin)
        os.close(failed)
        os.set_blocking(feed, False)
        self.leaders.append(pid)
        if problem := os.read(failure, 4000):
            self.reply("stderr", problem)
        return 0 if problem else pid, feed

    def exec_child(self, argv: list[str], stdin: int) -> None:
        os.setsid()
        terminal, pipes = self.job["terminal"], (stdin, self.pipes["stdout"][1], self.pipes["stderr"][1])
        for target, source in enumerate([terminal] * 3 if terminal else pipes):
            os.dup2(source, target)
        if terminal:
            import fcntl
            import termios

            fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
        confining.restrict(self.job)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.chdir(self.job["cwd"])
        os.execvpe(argv[0], argv, self.job["env"])

    def wait(self, reading: list[int], writing: list[int], seconds: float) -> tuple[list[int], list[int]]:
        """Also wakes when a child ends or the input closes."""
        wakers = [self.signals] if self.stopped else [self.signals, STDIN]
        calls = [self.connections.descriptor] if self.connections and self.connections.descriptor else []
        readable, writable, _ = select.select(reading + wakers + calls, writing, [], seconds)
        if self.connections and calls and calls[0] in readable:
            self.connections.let_one_through()
        if self.signals in readable:
            os.read(self.signals, 4096)
        if STDIN in readable:
            self.stopped = True
        return [each for each in readable if each in reading], writable

    def relay(self, readable: list[int]) -> bool:
        for descriptor in readable:
            self.reply(self.streams[descriptor], os.read(descriptor, frames.CHUNK))
        return bool(readable)

    def reply(self, *message: object) -> None:
        unsent = memoryview(frames.pack(*message))
        while unsent and not self.stopped:
            if self.wait([], [STDOUT], FOREVER)[1]:
                unsent = unsent[write_some(STDOUT, unsent) :]


def write_some(descriptor: int, data: memoryview) -> int:
    """Returns how many of the bytes were written, or all if nobody reads them."""
    try:
        return os.write(descriptor, data)
    except BlockingIOError:
        return 0
    except BrokenPipeError:
        return len(data)


def reap(pid: int) -> int | None:
    """Collects every child that has ended, adopted ones too, and returns this one's status if it is among them."""
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        if ended[0] == pid:
            return ended[1]
    return None


def main() -> None:
    if message := frames.read(STDIN, bytearray()):
        job = message[0]
        for passed in filter(None, (*job["held"], *job["rulesets"], job["terminal"])):
            os.set_inheritable(passed, False)
        Monitor(job).run_job()
    os._exit(0)
