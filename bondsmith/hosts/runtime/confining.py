"""The parts of confining a job that only its monitor can do. Like the monitor, it imports as little as it can."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BACKLOG = 1024
_SET_DUMPABLE, _DROP_CAPABILITY, _NO_NEW_PRIVILEGES, _LANDLOCK_RESTRICT = 4, 24, 38, 446
_CAPABILITIES = 64


def shield_monitor() -> None:
    """Closes this process's memory and descriptors to the job, which could lift its limits or forge its ending."""
    if sys.platform != "linux":
        return
    try:
        import _ctypes  # `ctypes` itself is slow to load
    except ImportError:
        return
    foreign: Any = _ctypes
    foreign.call_function(foreign.dlsym(foreign.dlopen(None), "prctl"), (_SET_DUMPABLE, 0, 0, 0, 0))


def listen_for_proxy(job: dict[str, Any]) -> list[str]:
    """Opens the proxy's port and each relayed one on the job's loopback, and hands them out. Returns what failed."""
    import _socket  # `socket` itself is slow to load

    def listening(family: int, host: str, port: int) -> Any:
        listener = _socket.socket(family)
        listener.bind((host, port))
        listener.listen(BACKLOG)
        return listener

    listeners, problems = [], []
    for port in job["relayed"]:
        for family, host in ((_socket.AF_INET, "127.0.0.1"), (_socket.AF_INET6, "::1")):
            try:
                listeners.append(listening(family, host, port))
            except OSError as error:  # a machine need not have IPv6
                if family == _socket.AF_INET:
                    problems.append(f"[bondsmith] port {port} cannot be opened in the sandbox: {error.strerror}\n")
    listeners.insert(0, listening(_socket.AF_INET, "127.0.0.1", 0))
    job["env"].update(dict.fromkeys(job["proxy_variables"], f"http://127.0.0.1:{listeners[0].getsockname()[1]}"))
    descriptors = b"".join(each.fileno().to_bytes(4, sys.byteorder) for each in listeners)
    channel = _socket.socket(fileno=job["proxy"])
    channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    for each in (channel, *listeners):
        each.close()
    return problems


def restrict(job: dict[str, Any]) -> None:
    """Puts this process, and all that it starts, under the job's Landlock rules, if it has any and is not yet."""
    if not job["rulesets"]:
        return
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
    if os.geteuid() == 0:  # with some of its capabilities, root could read the memory of any process
        for capability in set(range(_CAPABILITIES)) - set(job["kept_by_root"]):
            libc.prctl(_DROP_CAPABILITY, capability, 0, 0, 0)
    libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    while job["rulesets"]:
        if libc.syscall(_LANDLOCK_RESTRICT, job["rulesets"].pop(0), 0):
            raise OSError(ctypes.get_errno(), "Landlock did not take its rules")
