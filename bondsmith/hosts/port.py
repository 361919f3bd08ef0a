"""The host port: what it takes to run a process somewhere."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

Sink = Callable[[bytes], None]
OnWait = Callable[[str], None]  # told what is waited for, and then "" when the wait is over
INSIDE = "BONDSMITH_INSIDE"  # the home that started this process, whose user-only commands it may not call


@dataclass(frozen=True)
class Process:
    argv: tuple[str, ...]
    cwd: str
    env: Mapping[str, str] = field(default_factory=dict)  # set on any host
    inherited: Mapping[str, str] = field(default_factory=dict)  # the rest, on this machine; another host has its own
    stdin: bytes = b""
    timeout: float | None = None
    silence: float | None = None
    own: tuple[str, ...] = ()  # the folders of the home that it may write
    readable: tuple[str, ...] = ()  # and those that it may only read


@dataclass(frozen=True)
class Ending:
    how: Literal["exited", "signalled", "timeout", "silent", "no_program"]
    code: int | None
    seconds: float
