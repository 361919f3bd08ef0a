"""Enforces a policy with Landlock, which needs no namespaces. The rules are made here, and the monitor applies them.

Landlock only allows, and knows ports but no addresses. `limits` says what follows from that.
"""

from __future__ import annotations

import functools
import os
import stat
import struct
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from . import proxy
from .network import listening_ports
from .paths import Use, within
from .policy import Policy

NAME = "landlock"
OLDEST_ABI = 2  # before it, no file could be moved to another folder
_CREATE_RULESET, _ADD_RULE = 444, 445
_PATH_RULE, _PORT_RULE = 1, 2
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICE, _TRUNCATE, _IOCTL, _CONNECT_UNIX = 1 << 6 | 1 << 11, 1 << 14, 1 << 15, 1 << 16
_MOVE = 1 << 13  # a file to another folder
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_OF_A_FILE = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL | _CONNECT_UNIX
_CONNECT_TCP, _SEND_UDP = 1 << 1, 1 << 3
_ABSTRACT_SOCKETS, _SIGNALS = 1, 2
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")
FIRST_FREE_PORT = 1024
_SINCE = {"truncate": 3, "tcp": 4, "ioctl": 5, "scopes": 6, "sockets": 9, "udp": 10}  # by version of the ABI
_ONE_AT_A_TIME = threading.Lock()
_port_rules: dict[frozenset[int], int] = {}  # the last ruleset that was made, by the ports that it denies


def lacks() -> str:
    return "" if abi() >= OLDEST_ABI else "it needs Linux 5.19 or newer, with Landlock turned on"


def limits() -> list[str]:
    older = {
        "truncate": "truncating a file",
        "tcp": "any TCP connection",
        "scopes": "signals to the user's other processes",
        "sockets": "connections to a socket by its path, such as the SSH agent's or Docker's",
        "udp": "UDP",
    }
    return [
        f"it cannot stop connections to ports from {FIRST_FREE_PORT} up, on other hosts or opened here after the start",
        "it cannot hide that a file exists, or stop a change to its mode or time, or the use of /dev/shm and /dev/pts",
        "dependencies are read-only, and /tmp is usable only as $TMPDIR",
        *(f"on this kernel it cannot stop {what}" for feature, what in older.items() if not has(feature)),
    ]


@functools.cache
def abi() -> int:
    with suppress(ImportError):
        return int(_system_call()(_CREATE_RULESET, None, 0, 1)) if sys.platform == "linux" else 0
    return 0


def has(feature: str) -> bool:
    return abi() >= _SINCE[feature]


def rulesets(policy: Policy, cwd: str) -> list[int]:
    """Returns open rulesets, which the caller closes."""
    isolated = policy.network.is_isolated and has("tcp")
    return [_files(policy, cwd), *([_ports(policy.network.ports)] if isolated else [])]


def against_abstract_sockets() -> list[int]:
    """Is like `rulesets`, for bubblewrap on an open network. Such a socket, as X11 has, lies in no folder to hide."""
    return [_ruleset(0, 0, _ABSTRACT_SOCKETS)] if has("scopes") else []


def _files(policy: Policy, cwd: str) -> int:
    newer = (("truncate", _TRUNCATE), ("ioctl", _IOCTL), ("sockets", _CONNECT_UNIX))
    handled = (1 << 14) - 1 | sum(right for feature, right in newer if has(feature))
    ruleset = _ruleset(handled, 0, _ABSTRACT_SOCKETS | _SIGNALS if has("scopes") else 0)
    rules = policy.rules()
    rights: dict[Use, int] = {"hidden": 0, "read": _READ, "write": handled & ~_MAKE_DEVICE}
    grants = [("/proc", _READ), (cwd, _READ_DIR), *((f"/dev/{name}", rights["write"]) for name in _DEVICES)]
    for path, use in rules:
        weaker = [inner for inner, its in rules if within(inner, path) and rights[use] & ~rights[its]]
        grants += _around(path, rights[use], weaker) if rights[use] else ()
    for path, allowed in grants:
        with suppress(FileNotFoundError, PermissionError, NotADirectoryError):
            _allow(ruleset, path, allowed)
    return ruleset


def _around(path: str, rights: int, exceptions: list[str]) -> Iterator[tuple[str, int]]:
    """Yields grants for all of a path but some places in it. The folders on the way to those can only be listed."""
    if not (inside := [each for each in exceptions if within(each, path)]):
        yield path, rights
    elif path not in inside:
        yield path, _READ_DIR
        with suppress(OSError):
            for name in os.listdir(path):
                yield from _around(os.path.join(path, name), rights, inside)


def _allow(ruleset: int, path: str, rights: int) -> None:
    descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    try:
        mode = os.fstat(descriptor).st_mode
        if not stat.S_ISLNK(mode) and (rights := rights if stat.S_ISDIR(mode) else rights & _OF_A_FILE):
            _system_call()(_ADD_RULE, ruleset, _PATH_RULE, struct.pack("=Qi", rights, descriptor), 0)
    finally:
        os.close(descriptor)


def _ports(allowed: set[int]) -> int:
    """Allows each port at which the job could start a server of its own. That takes a rule for each, so it is kept."""
    denied = frozenset({*range(FIRST_FREE_PORT), *listening_ports() - proxy.open_ports} - allowed)
    with _ONE_AT_A_TIME:
        if denied not in _port_rules:
            for stale in list(_port_rules):
                os.close(_port_rules.pop(stale))
            rights, call = _CONNECT_TCP | (_SEND_UDP if has("udp") else 0), _system_call()
            ruleset = _port_rules[denied] = _ruleset(_MOVE, rights, 0)
            _allow(ruleset, "/", _MOVE)  # which any ruleset denies unless it says otherwise
            for port in set(range(2**16)) - denied:
                call(_ADD_RULE, ruleset, _PORT_RULE, struct.pack("=QQ", rights, port), 0)
        return os.dup(_port_rules[denied])


def _ruleset(files: int, network: int, scopes: int) -> int:
    attributes = struct.pack("=QQQ", files, network, scopes)
    if (ruleset := int(_system_call()(_CREATE_RULESET, attributes, len(attributes), 0))) < 0:
        raise OSError("Landlock made no ruleset")
    return ruleset


@functools.cache
def _system_call() -> Any:
    import ctypes

    return ctypes.PyDLL(None).syscall  # the calls are too short to be worth letting go of Python's lock
