from contextlib import closing

import pytest

from tests.support.hosts import Cluster, ProcessTracker, Proxy, Sshd


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    server = Sshd(tmp_path_factory.mktemp("ssh") / "far away")
    yield server
    server.kill()


@pytest.fixture
def own_sshd(tmp_path):
    servers = []
    yield lambda more="": servers.append(Sshd(tmp_path / f"sshd {len(servers)}", more)) or servers[-1]
    for server in servers:
        server.kill()


@pytest.fixture(scope="session")
def shared_cluster(tmp_path_factory):
    started = Cluster(tmp_path_factory.mktemp("dask") / "far away")
    yield started
    started.kill()


@pytest.fixture
def cluster(shared_cluster):
    while len(shared_cluster.workers) < 2:
        shared_cluster.add_worker()
    return shared_cluster


@pytest.fixture
def proxy(sshd, tmp_path):
    """With `table`, a host behind it."""
    with closing(Proxy(sshd.port)) as proxy:
        (tmp_path / "ssh_config").write_text(sshd.entry("box", proxy.port))
        proxy.table = sshd.table(ssh_config=str(tmp_path / "ssh_config"), lost_after=3)
        yield proxy


@pytest.fixture
def tracker(tmp_path):
    return ProcessTracker(tmp_path / "tracker")
