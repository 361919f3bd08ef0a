"""A real git talks to a server on loopback that wants a password."""

import base64
import functools
import os
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bondsmith.base.errors import EnvironmentFailed
from tests.support.repos import git
from tests.support.stores import contents, fetched

pytestmark = pytest.mark.anyio


class Guarded(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] == f"Basic {base64.b64encode(b'me:s3cret/$x').decode()}":
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="git"')
        return self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def address(repo):
    git(repo, "update-server-info")
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Guarded, directory=repo)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{server.server_port}/.git"
        server.shutdown()


@pytest.fixture
def env(tmp_path):
    """Of a user whose git writes down every password that works."""
    (tmp_path / "gitconfig").write_text(f"[credential]\nhelper = store --file {tmp_path}/passwords\n")
    return os.environ | {"GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig"), "no_proxy": "127.0.0.1"}


async def test_a_password_in_a_url_is_used_and_written_nowhere(home, repo, address, env, tmp_path):
    _, _, base = await fetched(home, f"http://me:s3cret%2F$x@{address}", env=env)
    assert base == git(repo, "rev-parse", "HEAD")
    assert [name for name, data in contents(tmp_path).items() if b"s3cret" in data + name.encode()] == []


@pytest.mark.parametrize("login", ["me:wr0ng@", "wr0ng@", ""])
async def test_a_wrong_password_fails_with_no_prompt_and_is_not_shown(home, address, env, login):
    with pytest.raises(EnvironmentFailed, match="cannot read this repo") as failure:
        await fetched(home, f"http://{login}{address}", env=env)
    assert "wr0ng" not in str(failure.value)


async def test_a_name_alone_gets_its_password_from_the_users_helper(home, repo, address, env, tmp_path):
    (tmp_path / "passwords").write_text(f"http://me:s3cret%2f%24x@{address.split('/')[0].replace(':', '%3a')}\n")
    assert (await fetched(home, f"http://me@{address}", env=env))[2] == git(repo, "rev-parse", "HEAD")
