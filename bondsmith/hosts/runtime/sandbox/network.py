"""Says which addresses a job may reach, and by which way."""

from __future__ import annotations

import re
import socket
import struct
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import SplitResult, urlsplit

WEB_PORTS = {"http": 80, "https": 443}
LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PROXY_VARIABLES = [spell(f"{each}_proxy") for each in ("http", "https", "all", "no") for spell in (str, str.upper)]
_SOCKET_DIAGNOSIS, _BY_FAMILY, _REQUEST_ALL, _LISTENING = 4, 20, 0x301, 1 << 10  # see sock_diag(7)


class Network:
    """`hosts` are URLs, or names with or without a port, in which `*` is any text."""

    def __init__(self, job: Mapping[str, Any], hosts: Iterable[str], ports: Iterable[int]) -> None:
        self.is_isolated: bool = job["is_isolated"]
        self.ports = set(ports)  # of this machine's loopback
        # A Gate that sets such a variable means a proxy of its own. Lower case wins, as in most programs.
        own = job["chosen"] if job["kind"] == "gate" else ()
        self.variables = [name for name in sorted(_PROXY_VARIABLES) if name not in own]
        self._proxies = {name[:-6].lower(): url for name in self.variables if (url := job["env"].get(name))}
        self._hosts: set[tuple[str, int]] = set()
        for each in hosts:
            with suppress(ValueError):  # a registry's URL that its package manager will not read either
                self._allow(urlsplit(each if "://" in each else f"//{each}"))

    def _allow(self, url: SplitResult) -> None:
        ports = [url.port] if url.port else [WEB_PORTS[url.scheme]] if url.scheme in WEB_PORTS else WEB_PORTS.values()
        if url.hostname in LOOPBACK:
            self.ports.update(ports)
        elif url.hostname:
            self._hosts.update((url.hostname, port) for port in ports)

    @property
    def hosts(self) -> list[str]:
        return sorted({address(*each) for each in self._hosts})

    @property
    def needs_proxy(self) -> bool:
        """An open network needs it too where the user's own proxy takes a password, which the job must not have."""
        return self.is_isolated or any("@" in url for url in self._proxies.values())

    def names(self, host: str, port: int) -> bool:
        """Whether it was allowed by its own name, and so may be at any address."""
        return not self.is_isolated or (host, port) in self._hosts or (host in LOOPBACK and port in self.ports)

    def allows(self, host: str, port: int) -> bool:
        return self.names(host, port) or any(port == its and fnmatchcase(host, glob) for glob, its in self._hosts)

    def users_proxy(self, scheme: str, host: str, port: int) -> SplitResult | None:
        """Returns the proxy through which the user would reach an address."""
        url = self._proxies.get(scheme) or self._proxies.get("all")
        if not url or host in LOOPBACK:
            return None
        from urllib import request  # slow to load

        if request.proxy_bypass_environment(f"{host}:{port}", self._proxies):  # type: ignore[attr-defined]
            return None
        return urlsplit(url if "://" in url else f"http://{url}")


def address(host: str, port: int) -> str:
    """Writes an address as `hosts` takes it."""
    host = f"[{host}]" if ":" in host else host
    return host if port in WEB_PORTS.values() else f"{host}:{port}"


def is_this_machine(ip: str) -> bool:
    """Whether an address is one of this machine's, or link-local, where clouds serve their credentials."""
    if ip.lower().removeprefix("::ffff:").startswith(("169.254.", "fe80:", "fd00:ec2:")):
        return True
    with suppress(OSError), socket.socket(socket.AF_INET6 if ":" in ip else socket.AF_INET) as trial:
        trial.bind((ip, 0))
        return True
    return False


def listening_ports() -> set[int]:
    """Returns the TCP ports on which this machine has a server."""
    if sys.platform != "linux":
        listing = subprocess.run(["/usr/sbin/netstat", "-anp", "tcp"], capture_output=True, text=True).stdout
        return {int(port) for port in re.findall(r"\.(\d+) +\*\.\* +LISTEN", listing)}
    return {port for family in (socket.AF_INET, socket.AF_INET6) for port in _ask_kernel_for_servers(family)}


def _ask_kernel_for_servers(family: int) -> Iterator[int]:
    """Asks as `ss -l` does. Reading /proc/net/tcp would take 10 ms, since that lists every connection too."""
    request = struct.pack("=BBxxI48x", family, socket.IPPROTO_TCP, _LISTENING)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _SOCKET_DIAGNOSIS) as kernel:
        kernel.send(struct.pack("=IHH8x", 16 + len(request), _BY_FAMILY, _REQUEST_ALL) + request)
        while replies := memoryview(kernel.recv(2**16)):
            while replies:
                length, kind = struct.unpack_from("=IH", replies)
                if kind != _BY_FAMILY:  # the end, or an error
                    return
                yield int.from_bytes(replies[20:22], "big")
                replies = replies[length:]
