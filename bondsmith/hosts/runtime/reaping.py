"""Ends everything that a monitor's commands started, however it was detached."""

from __future__ import annotations

import os
import sys

JOB_ID = "BONDSMITH_MARK"  # every process of a job inherits this, which finds those that left its process tree
SIGKILL = 9
_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> bool:
    """Makes this process the parent of any descendant that loses its own. Only Linux can."""
    if sys.platform != "linux" or os.environ.get("BONDSMITH_PORTABLE"):
        return False
    if os.getpid() == 1:
        return True
    try:
        import ctypes
    except ImportError:
        return False
    listed = os.path.exists(f"/proc/self/task/{os.getpid()}/children")
    return listed and not ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_adopted() -> None:
    while True:
        for pid in [-1] if os.getpid() == 1 else _children():  # in a sandbox, -1 is all else in that sandbox
            kill(pid)
        try:
            os.wait()
        except ChildProcessError:
            return


def end_jobs(prefix: str, leaders: list[int] | None = None) -> None:
    """Ends the processes whose job id starts with `prefix`, those in the groups of `leaders`, and their descendants."""
    ended: set[int] = set()
    while found := _matching(f"{JOB_ID}={prefix}".encode(), leaders or []) - ended:
        for pid in found:
            kill(pid)
        ended |= found


def kill(pid: int) -> None:
    try:  # noqa: SIM105 (importing contextlib is slow)
        os.kill(pid, SIGKILL)
    except (ProcessLookupError, PermissionError):
        pass


def _children() -> list[int]:
    with open(f"/proc/self/task/{os.getpid()}/children", "rb") as listing:
        return [int(pid) for pid in listing.read().split()]


def _matching(variable: bytes, leaders: list[int]) -> set[int]:
    rows = _processes()
    found = {pid for pid, _, group, environment in rows if variable in environment or group in leaders}
    while more := {pid for pid, parent, _, _ in rows if parent in found} - found:
        found |= more
    return found


def _processes() -> list[tuple[int, int, int, bytes]]:
    """Lists each process's id, parent, group and environment."""
    if os.path.exists("/proc/self/environ") and not os.environ.get("BONDSMITH_PORTABLE"):
        return [row for name in os.listdir("/proc") if name.isdigit() and (row := _from_proc(name))]
    import subprocess

    listing = subprocess.run(["ps", "axeww", "-o", "pid=,ppid=,pgid=,command="], capture_output=True).stdout
    rows = [words for line in listing.split(b"\n") if len(words := line.split(None, 3)) == 4]
    return [(int(row[0]), int(row[1]), int(row[2]), row[3]) for row in rows if b"".join(row[:3]).isdigit()]


def _from_proc(pid: str) -> tuple[int, int, int, bytes] | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            _, parent, group = stat.read().rpartition(b")")[2].split()[:3]
        return int(pid), int(parent), int(group), _environment(pid)
    except (OSError, ValueError):
        return None


def _environment(pid: str) -> bytes:
    try:
        with open(f"/proc/{pid}/environ", "rb") as environment:
            return environment.read()
    except PermissionError:  # it keeps its memory closed, as a monitor does, and is found by its parent or group
        return b""
