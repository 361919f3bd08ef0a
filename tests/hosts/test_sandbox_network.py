"""What a process may reach, under each mechanism. Every server here is the test's own, on loopback."""

import base64
import socket

import pytest

from bondsmith.hosts.runtime.sandbox.network import is_this_machine
from tests.support.repos import write
from tests.support.sandboxed import MECHANISMS, Files, Machine, serving

pytestmark = pytest.mark.anyio
OTHER = "127.0.0.2"  # stands for another host: unlike localhost, it is reached through the proxy
CLIENT = """
import http.client, os, socket, sys, urllib.parse, urllib.request
how, address = sys.argv[1:3]
proxy = urllib.parse.urlsplit(os.environ.get("https_proxy", ""))
if how == "get":
    print(urllib.request.urlopen(f"http://{address}/file").read().decode())
elif how == "direct":
    host, port = address.split(":")
    try:
        socket.create_connection((host, port))
    except OSError as error:
        sys.exit(f"{address}: {error}")
elif how == "tunnel":
    connection = http.client.HTTPConnection(proxy.hostname, proxy.port)
    connection.set_tunnel(address)
    connection.request("GET", "/file")
    print(connection.getresponse().read().decode())
elif how == "raw":
    connection = socket.create_connection((proxy.hostname, proxy.port))
    connection.sendall(address.replace("|", "\\r\\n").encode())
    print(connection.recv(12).decode())
else:
    server = socket.create_server(("127.0.0.1", 0))
    socket.create_connection(server.getsockname())
"""


@pytest.fixture(params=MECHANISMS)
def machine(request, tmp_path):
    made = Machine(tmp_path, request.param)
    write(made.own, {"client.py": CLIENT})
    write(tmp_path, {"served/file": "served"})
    return made


class UsersProxy(Files):
    """Answers every request itself, and refuses every tunnel while it keeps the connection open."""

    protocol_version = "HTTP/1.1"

    def translate_path(self, path):
        return f"{self.directory}/file"

    def do_CONNECT(self):
        self.send_response(407)
        self.send_header("Content-Length", "0")
        self.end_headers()
        self.close_connection = False


async def test_its_own_loopback_works_and_this_machines_ports_only_when_allowed(machine):
    with serving(machine.folder / "served") as server:
        assert (await machine.run("python client.py own -")).code == 0
        ran = await machine.run(f"python client.py direct {server.address}")
        assert (ran.code, ran.refused) == (1, [("ports", str(server.port))])
        assert "403" in (await machine.run(f"python client.py tunnel {server.address}")).out and not server.requests
        assert await machine.says(f"python client.py get {server.address}", ports=[server.port]) == "served"
        assert await machine.says(f"python client.py get {server.address}", in_feature=False) == "served"


@pytest.mark.parametrize("how", ["get", "tunnel"])
async def test_a_host_is_reached_only_through_the_proxy_and_only_when_allowed(machine, how):
    with serving(machine.folder / "served", OTHER) as server:
        script = f"python client.py {how} {server.address}"
        for hosts in ([], [OTHER], [f"*:{server.port}"]):  # another port; a pattern that leads to this machine
            ran = await machine.run(script, hosts=hosts)
            assert (ran.code, ran.refused) == (1, [("hosts", server.address)])
        assert (await machine.run(f"python client.py direct {server.address}", hosts=[server.address])).code == 1
        assert not server.requests and await machine.says(script, hosts=[server.address]) == "served"


async def test_the_registries_that_the_user_has_set_up_are_reached_and_not_one_that_the_tree_names(machine):
    with serving(machine.folder / "served", OTHER) as far, serving(machine.folder / "served") as near:
        script = f"python client.py get {far.address} && python client.py get {near.address}"
        write(machine.own, {".npmrc": f"registry={far.url}"})
        assert (await machine.run(script)).code == 1
        write(machine.user, {".config/pip/pip.conf": f"[global]\nindex-url = {far.url}/simple\n"})
        machine.env["npm_config_registry"] = near.url
        assert await machine.says(script) == "served\nserved"


@pytest.mark.parametrize("in_feature", [True, False])
async def test_the_users_own_proxy_is_used_and_its_password_stays_outside(machine, in_feature):
    with (
        serving(machine.folder / "served", handler=UsersProxy) as proxy,
        serving(machine.folder / "served", OTHER) as far,
    ):
        machine.env |= {"HTTP_PROXY": f"http://me:DECOY%40pw@{proxy.address}", "NO_PROXY": OTHER}
        script = f"python client.py get mirror.invalid && python client.py get {far.address} && env"
        out = await machine.says(script, hosts=["*.invalid", far.address], in_feature=in_feature)
    assert out.startswith("served\nserved\n") and "DECOY" not in out
    ((line, headers),) = proxy.requests
    assert line == "GET http://mirror.invalid/file HTTP/1.1"
    assert headers["Proxy-Authorization"] == f"Basic {base64.b64encode(b'me:DECOY@pw').decode()}"
    assert "Proxy-Authorization" not in far.requests[0][1]


async def test_no_second_request_slips_through_to_the_users_proxy(machine):
    second = "GET http://other.invalid/ HTTP/1.1||"
    firsts = {
        "GET http://mirror.invalid/ HTTP/1.1|Connection: keep-alive||": "200",
        "CONNECT mirror.invalid:443 HTTP/1.1||": "407",
        "POST http://mirror.invalid/ HTTP/1.1|Transfer-Encoding: chunked||0||": "411",
        "GET http://mirror.invalid/ HTTP/1.1|A: b\n\n": "411",
        "GET http://mirror.invalid@other.invalid/ HTTP/1.1||": "403",
        "nonsense||": "400",
    }
    with serving(machine.folder / "served", handler=UsersProxy) as proxy:
        machine.env["all_proxy"] = proxy.url
        script = "; ".join(f"python client.py raw '{first}{second}'" for first in firsts)
        out = await machine.says(script, hosts=["mirror.invalid"])
    assert out.split()[1::2] == list(firsts.values())
    assert len(proxy.requests) == 2 and "other" not in str(proxy.requests)


async def test_a_host_that_does_not_answer_is_no_refusal(machine):
    with socket.socket() as closed:
        closed.bind((OTHER, 0))
        address = f"{OTHER}:{closed.getsockname()[1]}"
        ran = await machine.run(f"python client.py get {address}", hosts=[address])
    assert "502" in ran.out and ran.refused == []


def test_link_local_addresses_count_as_this_machine():
    assert all(map(is_this_machine, ["169.254.0.1", "::ffff:169.254.0.1", "fe80::1", "127.0.0.9"]))
