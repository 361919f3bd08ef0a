"""Tells the user's commands from those of a Worker or a Gate, by the process at the other end of the socket."""

import socket
import struct
import sys
from collections.abc import Container
from contextlib import suppress

import psutil

_SOL_LOCAL, _LOCAL_PEERPID = 0, 2  # macOS


def peer_pid(connection: socket.socket) -> int | None:
    with suppress(OSError):
        if sys.platform == "linux":
            credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
            return int(struct.unpack("3i", credentials)[0]) or None
        return connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)
    return None


def is_ours(pid: int | None, but_for: Container[int]) -> bool:
    """Whether this process started that one, however indirectly. One that is gone cannot show that it did not."""
    if pid is None:
        return False
    try:
        line = [pid, *(parent.pid for parent in psutil.Process(pid).parents())]
    except psutil.Error:
        return True
    return psutil.Process().pid in line[1:] and not any(each in but_for for each in line)
