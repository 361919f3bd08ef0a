"""Notes what a sandbox refused, as far as that can be seen: by the proxy, or from the errors that the job printed."""

from __future__ import annotations

import os
import re

from bondsmith.base.refusals import Refusal, sentence

from .network import listening_ports
from .paths import within
from .policy import Policy

MAX_REFUSALS = 20
MAX_ERRORS = 200
AROUND = 300  # bytes of output on each side of an error, in which its path is looked for
_NO_FILE = (b"No such file", b"no such file", b"Directory nonexistent", b"Cannot find module")
_NO_WRITE = (b"ead-only file system", b"cannot create", b"cannot touch", b"cannot remove")
_DENIED = (b"ermission denied", b"peration not permitted")
_NO_PORT = (b"onnection refused", b"ECONNREFUSED", b"ailed to connect")
_ERRORS = (*_NO_FILE, _NO_WRITE[0], *_DENIED, *_NO_PORT)
_PATH = re.compile(r"""(?<=['"‘`])/[^'"’`\\\n]+|(?<![\w/.~-])/[^\s'"’`:,;()\\]+""")
_COMPLAINER = re.compile(r"^/\S+: (?=.*/)")  # the program that complains of another path
_PORT = re.compile(r"(?i)(?:(?:localhost|127\.0\.0\.1|::1\]?)(?::|['\"], )|\bport[= ])(\d{2,5})\b")


class Refusals:
    def __init__(self, policy: Policy, protected: list[str]) -> None:
        self._policy, self._protected = policy, protected  # nothing can allow what is protected
        self._found: dict[Refusal, None] = {}
        self._errors: dict[bytes, None] = {}
        self._end = b""

    def add(self, key: str, value: str) -> str:
        """Notes one, and returns what to tell the job."""
        if len(self._found) < MAX_REFUSALS:
            self._found[key, value] = None
        return sentence((key, value))

    def watch(self, output: bytes) -> None:
        """Keeps the lines of output that could be about a refusal."""
        text, self._end = self._end + output, (self._end + output[-AROUND:])[-AROUND:]
        for words in _ERRORS:
            at = 0
            while len(self._errors) < MAX_ERRORS and (at := text.find(words, at) + 1):
                before, after = text[max(at - AROUND, 0) : at], text[at : at + AROUND]
                self._errors[re.split(rb"\n|\\n", before)[-1] + re.split(rb"\n|\\n", after)[0]] = None
                at += len(words)

    def all(self) -> list[Refusal]:
        lines = list(self._errors)
        for line in lines:
            for path in _PATH.findall(_COMPLAINER.sub("", os.fsdecode(line))):
                self._add_path(path, is_write=any(words in line for words in _NO_WRITE))
        network = self._policy.network
        refused = [os.fsdecode(line) for line in lines if any(words in line for words in (*_NO_PORT, *_DENIED))]
        if network.is_isolated and (ports := {int(port) for line in refused for port in _PORT.findall(line)}):
            for port in sorted((ports - network.ports) & listening_ports()):
                self.add("ports", str(port))
        return list(self._found)

    def _add_path(self, path: str, *, is_write: bool) -> None:
        policy = self._policy
        if within(path, policy.home):
            path = policy.users_home + path[len(policy.home) :]
        if "\0" in path or not os.path.exists(
            path := path if os.path.exists(path) or not is_write else os.path.dirname(path)
        ):
            return
        real = os.path.realpath(path)
        use = policy.paths.use_of(real)
        if any(within(real, each) for each in (*self._protected, "/dev", "/proc")) or use == "write":
            return
        is_socket = not (os.path.isfile(real) or os.path.isdir(real))
        shown = "~" + path[len(policy.users_home) :] if within(path, policy.users_home) else path
        if is_write or (is_socket and use == "hidden"):
            self.add("write", shown)
        elif use == "hidden" and not any(within(each, real) for each in policy.paths.uses):
            self.add("read", shown)
