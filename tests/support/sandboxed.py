"""A user with decoy files in a scratch HOME, servers on loopback, and a process under the policy."""

import os
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from bondsmith.config.access import Access
from bondsmith.config.settings import Settings
from bondsmith.home.paths import Home
from bondsmith.hosts.pool import HostPool
from bondsmith.hosts.port import Borrowed, Process
from tests.support.programs import require_sandbox
from tests.support.repos import write

MECHANISMS = ["bubblewrap", "landlock"]


@dataclass
class Ran:
    code: int
    out: str
    refused: list


class Machine:
    def __init__(self, folder, mechanism):
        require_sandbox(mechanism)
        self.folder, self.mechanism = folder, mechanism
        self.user, self.home = folder / "user", Home(folder / "user/.local/state/bondsmith")
        self.checkout, self.own = self.user / "shop", self.home.path / "features/f/clones/shop"
        write(self.user, dict.fromkeys([".ssh/id", "notes.md", "shop/.env", "shop/a.txt"], "DECOY\n"))
        write(self.home.path, {"keys/seal": "DECOY\n"})
        self.own.mkdir(parents=True)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.user)}

    async def run(self, script, dependencies=(), in_feature=True, options=None, **access):
        access = Access(**{key: [each if key == "ports" else str(each) for each in access[key]] for key in access})
        process = Process(
            ("/bin/sh", "-c", f"exec 2>&1; {script}"),
            str(self.own),
            inherited=access.without_secrets(self.env),
            own=(str(self.own),),
            borrowed=Borrowed(tuple(map(str, dependencies)), (str(self.checkout),), str(self.own / ".kept")),
            access=access,
            **options or {},
        )
        out, refused = bytearray(), []
        async with HostPool(self.home, in_features=in_feature) as pool:
            pool.configure(Settings(sandbox=self.mechanism))
            async with pool.lease("worker", owner="f") as slot:
                ending = await slot.run(process, out.extend, out.extend, refused.append)
        return Ran(ending.code, out.decode(), refused)

    async def says(self, script, **options):
        ran = await self.run(script, **options)
        assert ran.code == 0, ran.out
        return ran.out.strip()


class Files(SimpleHTTPRequestHandler):
    """Serves a folder, and keeps each request's first line and headers."""

    def log_request(self, *args):
        self.server.requests.append((self.requestline, dict(self.headers)))

    def log_message(self, *args):
        pass


@contextmanager
def serving(folder, host="127.0.0.1", handler=Files):
    with ThreadingHTTPServer((host, 0), partial(handler, directory=folder)) as server:
        server.requests, server.port = [], server.server_port
        server.address = f"{host}:{server.port}"
        server.url = f"http://{server.address}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
