import subprocess
import sys

import anyio
import pytest

from bondsmith.config.settings import Settings
from bondsmith.home.paths import Home
from bondsmith.hosts.doctor import check_hosts
from tests.support.gates import Shop, together
from tests.support.hosts import Cluster
from tests.support.programs import program

pytestmark = pytest.mark.anyio


async def diagnose(folder, table):
    return (await check_hosts(Home(folder / "home"), Settings.model_validate({"hosts": {"far": table}})))[1]


def certificate(path):
    """Signed by itself, with its key in the same file."""
    request = "req -x509 -newkey ed25519 -nodes -days 2 -subj /CN=test -keyout /dev/stdout"
    path.write_bytes(subprocess.run([program("openssl"), *request.split()], capture_output=True, check=True).stdout)
    return str(path)


@pytest.mark.slow
async def test_over_tls_the_slots_follow_a_cluster_that_starts_empty(tmp_path):
    ours, foreign = certificate(tmp_path / "ours.pem"), certificate(tmp_path / "foreign.pem")
    cluster, held, both = Cluster(tmp_path / "far", workers=0, tls=ours), [], anyio.Event()

    async def hold():
        async with shop.pool.lease("gate", owner="f") as slot:
            held.append(slot.number)
            if len(held) == 1:
                await anyio.to_thread.run_sync(cluster.add_worker)
                await both.wait()
            both.set()

    try:
        async with Shop(tmp_path).open(gate_slots=0, hosts={"far": cluster.table(tls_ca=ours, tls_cert=ours)}) as shop:
            await together(hold(), hold(), anyio.to_thread.run_sync(cluster.add_worker))
            assert await shop.says("echo $WHERE") == "far"
        assert (await diagnose(tmp_path, cluster.table(tls_ca=ours, tls_cert=foreign, lost_after=1))).state == "problem"
        assert "there is no file" in (await diagnose(tmp_path, cluster.table(tls_ca=f"{ours}.gone"))).found
    finally:
        cluster.kill()


async def test_without_the_extra_the_error_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "bondsmith.hosts.remote.dask", raising=False)
    report = await diagnose(tmp_path, {"dask": "tcp://127.0.0.1:1"})
    assert report.state == "problem" and "-m pip install distributed" in report.fix
