"""What a monitor can see of a Gate on Linux: how long it waits for a processor, and whether it uses the network."""

from __future__ import annotations

import os
import sys

_NO_NEW_PRIVILEGES, _SET_FILTER, _NEW_LISTENER = 38, 1, 8
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_LOAD, _JUMP_IF_EQUAL, _RETURN, _NOTIFY, _ALLOW = 0x20, 0x15, 0x06, 0x7FC00000, 0x7FFF0000
_CALLS = {"x86_64": (0xC000003E, 317, 42), "aarch64": (0xC00000B7, 277, 203)}  # its audit id, seccomp and connect
_LOCAL_FAMILIES = (1, 16)  # Unix sockets, and those to the kernel


class ProcessorWaits:
    """Follows the time for which the monitor's descendants could have run, had a processor been free."""

    def __init__(self) -> None:
        self._seen: dict[str, int] = {}  # nanoseconds, by thread

    def since_last_asked(self) -> float:
        """Returns the longest wait of any one thread, in seconds. Where the system does not say, that is 0."""
        before, self._seen, pending = self._seen, {}, [str(os.getpid())]
        while pending:
            threads = f"/proc/{(pid := pending.pop())}/task"
            try:
                for thread in os.listdir(threads):
                    pending += _words(f"{threads}/{thread}/children")
                    if int(pid) != os.getpid():
                        self._seen[thread] = int(_words(f"{threads}/{thread}/schedstat")[1])
            except (OSError, IndexError):  # it has just ended
                continue
        return max([0, *(waited - before.get(thread, 0) for thread, waited in self._seen.items())]) / 1e9


class Connections:
    """Is told by the kernel of each `connect` of the processes that start from now on, and lets every one through.

    `seen` starts as True where that cannot be arranged.
    """

    def __init__(self) -> None:
        self.descriptor = _listen() if sys.platform == "linux" and not os.environ.get("BONDSMITH_PORTABLE") else 0
        self.seen = not self.descriptor

    def let_one_through(self) -> None:
        """Call it when `descriptor` is readable."""
        import fcntl

        call = bytearray(80)
        try:
            fcntl.ioctl(self.descriptor, _RECEIVE, call)
            self.seen = self.seen or _family(_number(call[8:12]), _number(call[40:48])) not in _LOCAL_FAMILIES
            fcntl.ioctl(self.descriptor, _SEND, call[:8] + bytes(12) + _CONTINUE.to_bytes(4, sys.byteorder))
        except OSError:  # a signal took the call back
            return


def _listen() -> int:
    """Installs the seccomp filter, and returns its descriptor, or 0. Letting a call through takes Linux 5.5."""
    system = os.uname()
    version = [int(part) for part in system.release.replace("-", ".").split(".")[:2] if part.isdigit()]
    if system.machine not in _CALLS or version < [5, 5]:
        return 0
    import ctypes
    import struct

    architecture, seccomp, connect = _CALLS[system.machine]
    steps = [
        *((_LOAD, 0, 0, 4), (_JUMP_IF_EQUAL, 0, 3, architecture), (_LOAD, 0, 0, 0), (_JUMP_IF_EQUAL, 0, 1, connect)),
        *((_RETURN, 0, 0, _NOTIFY), (_RETURN, 0, 0, _ALLOW)),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    libc = ctypes.CDLL(None)
    libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    return max(0, int(libc.syscall(seccomp, _SET_FILTER, _NEW_LISTENER, program)))


def _family(pid: int, address: int) -> int:
    """Reads the kind of a socket's address from the caller's memory. Returns 0 where that is refused."""
    try:
        with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
            return _number(os.pread(memory.fileno(), 2, address))
    except (OSError, OverflowError):
        return 0


def _number(data: bytes | bytearray) -> int:
    return int.from_bytes(data, sys.byteorder)


def _words(path: str) -> list[str]:
    with open(path, "rb") as file:
        return os.fsdecode(file.read()).split()
