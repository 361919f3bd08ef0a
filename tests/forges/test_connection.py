"""A company's certificates and proxy."""

import ssl
import subprocess

import pytest

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.config.settings import ForgeSettings
from bondsmith.forges.addresses import ForgeRepo
from bondsmith.forges.connection import connect
from bondsmith.forges.tokens import Token
from tests.support.github import serving
from tests.support.programs import program

pytestmark = pytest.mark.anyio


async def statuses(url, env=None, **settings):
    forge_repo = ForgeRepo(ForgeSettings(type="gitea", url=url, **settings), "acme/shop")
    async with connect(forge_repo, Token("", "", ""), env or {}, print) as forge:
        return [result.name for result in await forge.ci("abc")]


def answering(name):
    body = f'{{"sha": "abc", "statuses": [{{"id": 1, "context": "{name}", "status": "success"}}]}}'
    return lambda *request: (200, {}, body.encode())


async def test_an_unknown_authority_is_refused_until_it_is_named(tmp_path):
    certificate, key = tmp_path / "ca.pem", tmp_path / "key.pem"
    options = ["-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=forge", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([program("openssl"), "req", *options, "-out", certificate, "-keyout", key], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with serving(answering("forge"), tls) as url:
        with pytest.raises(EnvironmentFailed, match="name its authority in the forge's ca_file"):
            await statuses(url)
        with pytest.raises(EnvironmentFailed, match="holds no certificates"):
            await statuses(url, ca_file=str(key))
        assert await statuses(url, ca_file=str(certificate)) == ["forge"]


async def test_the_proxy_is_that_of_the_user_s_command(monkeypatch):
    with serving(answering("forge")) as url, serving(answering("proxy")) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy)
        assert await statuses(url) == ["forge"]
        assert await statuses(url, {"HTTP_PROXY": proxy}) == ["proxy"]
        assert await statuses(url, {"http_proxy": proxy, "NO_PROXY": "example.com, 127.0.0.1"}) == ["forge"]
