"""A job's only way out: an HTTP proxy to the hosts that it may reach, and a relay for each allowed port.

It runs outside the sandbox, in threads. The monitor opens the listening sockets inside, and hands them over.
"""

from __future__ import annotations

import base64
import re
import select
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from .network import WEB_PORTS, Network, address, is_this_machine
from .refusals import Refusals

MAX_HEAD_BYTES = 2**16
MAX_CONNECTIONS = 256  # more wait their turn
MAX_LISTENERS = 250  # as many as one message can carry
CONNECT_SECONDS = 30
CHUNK = 2**16
_NOT_PASSED_ON = (b"host:", b"connection:", b"proxy-", b"keep-alive:", b"upgrade:")
_HOST = re.compile(r"[\w.:-]{1,253}", re.ASCII)
_LENGTH = re.compile(rb"[0-9]{1,18}")
open_ports: set[int] = set()  # of all the proxies in this process


class Unserved(Exception):
    """Has the status and the words of the reply."""


class Proxy:
    def __init__(self, network: Network, refusals: Refusals) -> None:
        self._network, self._refusals = network, refusals
        self._ours, self.monitors_end = socket.socketpair()
        self._stop, self._stopped = socket.socketpair()
        self._turns, self._open = threading.Semaphore(MAX_CONNECTIONS), set[socket.socket]()
        self._is_closed = False
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_closed = True
        self._stop.close()
        self.monitors_end.close()
        self._turns.release()
        self._thread.join()
        for each in list(self._open):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        """The first socket that the monitor sends is the proxy's, and each other one is for its own port."""
        with self._ours, self._stopped:
            waiting = select.poll()
            for each in (self._ours, self._stopped):
                waiting.register(each, select.POLLIN)
            if self._stopped.fileno() in dict(waiting.poll()):
                return
            waiting.unregister(self._ours)
            listeners = {each: socket.socket(fileno=each) for each in socket.recv_fds(self._ours, 1, MAX_LISTENERS)[1]}
            ports = [each.getsockname()[1] for each in listeners.values()]
            open_ports.update(ports[:1])
            for listener in listeners.values():
                listener.setblocking(False)
                listener.set_inheritable(False)
                waiting.register(listener, select.POLLIN)
            while self._turns.acquire() and self._stopped.fileno() not in (ready := dict(waiting.poll())):
                self._take(listeners[next(iter(ready))], ports[0])
            open_ports.difference_update(ports[:1])
            for listener in listeners.values():
                listener.close()

    def _take(self, listener: socket.socket, proxy_port: int) -> None:
        try:
            client, port = listener.accept()[0], listener.getsockname()[1]
        except OSError:
            self._turns.release()
            return
        client.setblocking(True)
        _start(self._serve, client, 0 if port == proxy_port else port)

    def _serve(self, client: socket.socket, port: int) -> None:
        with suppress(OSError), self._tracked(client):
            try:
                if port:
                    with self._tracked(_connect("localhost", port)) as server:
                        _carry(client, server, None)
                else:
                    self._request(client)
            except Unserved as reply:
                status, words = reply.args
                body = f"Bondsmith's proxy: {words}\n"
                client.sendall(f"HTTP/1.1 {status}\r\nContent-Length: {len(body.encode())}\r\n\r\n{body}".encode())
        self._turns.release()

    def _request(self, client: socket.socket) -> None:
        first, *headers = _read_head(client).split(b"\r\n")
        method, url, host, port = _target(first)
        scheme = url.scheme or "https"
        if not self._network.allows(host, port):
            raise Unserved("403 Refused by the sandbox", self._refusals.add("hosts", address(host, port)))
        via = self._network.users_proxy(scheme, host, port)
        length = None if method == "CONNECT" else _body_length(headers)
        if method == "CONNECT" and not via:
            with self._tracked(self._reach(host, port, via)) as server:
                client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
                return _carry(client, server, None)
        name = f"[{host}]" if ":" in host else host
        authority = name if port == WEB_PORTS["http"] and method != "CONNECT" else f"{name}:{port}"
        path = url._replace(scheme="", netloc="", fragment="").geturl() or "/"
        target = authority if method == "CONNECT" else f"http://{authority}{path}" if via else path
        ours = [f"{method} {target} HTTP/1.1", f"Host: {authority}", "Connection: close", *_login(via)]
        kept = [each for each in headers if not each.lower().startswith(_NOT_PASSED_ON)]
        with self._tracked(self._reach(host, port, via)) as server:
            server.sendall(b"\r\n".join([*(each.encode("latin-1") for each in ours), *kept, b"", b""]))
            if method == "CONNECT":  # if the user's proxy opens no tunnel, it would take what follows for a new request
                client.sendall((reply := _read_head(server)) + b"\r\n\r\n")
                length = None if reply.split()[1:2] == [b"200"] else 0
            return _carry(client, server, length)

    def _reach(self, host: str, port: int, via: SplitResult | None) -> socket.socket:
        try:
            if via:
                if via.scheme != "http" or not via.hostname:
                    raise Unserved("502 Bad Gateway", "the user's proxy must have an address that starts with http://")
                return _connect(via.hostname, via.port or WEB_PORTS["http"])
            if self._network.names(host, port):
                return _connect(host, port)
            # It dials the very address that it checked, since a name can lead elsewhere the next time.
            found = [str(each[4][0]) for each in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
            if any(map(is_this_machine, found)):
                raise Unserved("403 Refused by the sandbox", self._refusals.add("hosts", address(host, port)))
            return _connect(min(found, key=lambda each: ":" in each), port)
        except (OSError, ValueError) as error:
            raise Unserved(
                "502 Bad Gateway", f"cannot reach {'the proxy of the user' if via else host}: {error}"
            ) from None

    @contextmanager
    def _tracked(self, connection: socket.socket) -> Iterator[socket.socket]:
        """Lets `close` end any wait on a connection, and closes it afterwards."""
        with connection:
            self._open.add(connection)
            try:
                if self._is_closed:
                    raise ConnectionAbortedError
                yield connection
            finally:
                self._open.discard(connection)


def _carry(client: socket.socket, server: socket.socket, length: int | None) -> None:
    """Copies both ways. With a `length`, no more than that goes to the server, so no second request does."""
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    sending = _start(_copy, client, server, length)
    _copy(server, client, None)
    if length is not None:
        with suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)
    sending.join()


def _start(function: Callable[..., None], *args: Any) -> threading.Thread:
    thread = threading.Thread(target=function, args=args, daemon=True)
    thread.start()
    return thread


def _connect(host: str, port: int) -> socket.socket:
    server = socket.create_connection((host, port), CONNECT_SECONDS)
    server.settimeout(None)
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return server


def _copy(source: socket.socket, target: socket.socket, left: int | None) -> None:
    with suppress(OSError):
        while left != 0 and (data := source.recv(min(left or CHUNK, CHUNK))):
            target.sendall(data)
            left = left and left - len(data)
    if left != 0:
        with suppress(OSError):
            target.shutdown(socket.SHUT_WR)


def _read_head(source: socket.socket) -> bytes:
    """Reads up to the empty line of a request or a reply, and nothing after it."""
    head = b""
    while len(head) < MAX_HEAD_BYTES and (more := source.recv(CHUNK, socket.MSG_PEEK)):
        whole, end, _ = (head + more).partition(b"\r\n\r\n")
        head += source.recv(len(whole + end) - len(head))
        if end:
            return whole
    raise Unserved("400 Bad Request", "that is no HTTP message")


def _target(line: bytes) -> tuple[str, SplitResult, str, int]:
    with suppress(ValueError):
        method, target, _ = line.decode("latin-1").split(" ")
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        is_plain = method.isalpha() and target.isprintable() and url.scheme == ("" if method == "CONNECT" else "http")
        if is_plain and _HOST.fullmatch(host := (url.hostname or "").rstrip(".")):
            return method, url, host, url.port or WEB_PORTS[url.scheme or "https"]
    raise Unserved("400 Bad Request", "it takes CONNECT, and URLs that start with http://")


def _body_length(headers: list[bytes]) -> int:
    fields = [each.lower().partition(b":")[::2] for each in headers]
    lengths = [value.strip() for name, value in fields if name == b"content-length"] or [b"0"]
    is_odd = any(name == b"transfer-encoding" or not re.fullmatch(rb"[\w-]+", name) for name, _ in fields)
    if is_odd or len(lengths) > 1 or not _LENGTH.fullmatch(lengths[0]) or any(b"\n" in each for each in headers):
        raise Unserved("411 Length Required", "a request over plain HTTP needs plain headers, and one Content-Length")
    return int(lengths[0])


def _login(proxy: SplitResult | None) -> list[str]:
    if not proxy or proxy.username is None:
        return []
    login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}".encode()
    return [f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}"]
