"""Who gets which slot when, with hosts that are fakes and a virtual clock."""

import re
import subprocess
import sys
import tomllib
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import pytest
import trio.testing

from bondsmith.base.errors import BadInput, EnvironmentFailed
from bondsmith.config.settings import Settings, load_settings
from bondsmith.home.paths import Home
from bondsmith.hosts import placement
from bondsmith.hosts.placement import HostAffinity
from bondsmith.hosts.pool import HostPool
from bondsmith.hosts.port import HostLost, Offer
from bondsmith.views.hosts import read_hosts
from tests.support.gates import together

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "trio", {"clock": trio.testing.MockClock(autojump_threshold=0)}


class FakeHost:
    def __init__(self, name, settings, down):
        self.name, self.settings, self.down = name, settings, down

    async def watch(self, report):
        while self.name in self.down:
            report(self.down[self.name])
            await anyio.sleep(1)
        self.report = report
        report(Offer("darwin" if self.name == "mac" else "linux", self.settings.slots))

    @asynccontextmanager
    async def open(self, kind, on_wait):
        yield self.name


@pytest.fixture
async def pool(tmp_path, monkeypatch):
    def make_host(name, settings, options):
        opened.hosts[name] = FakeHost(name, settings, opened.down)
        return opened.hosts[name]

    monkeypatch.setattr(placement, "make_host", make_host)
    async with HostPool(Home(tmp_path)) as opened:
        opened.down, opened.hosts, opened.log = {}, {}, []
        yield opened


def configure(pool, gate_slots=0, **hosts):
    tables = {name: {"ssh": name, "gate_slots": 1, **table} for name, table in hosts.items()}
    pool.configure(Settings.model_validate({"gate_slots": gate_slots, "hosts": tables}))


async def work(pool, owner="f", seconds=1, after=0, **request):
    await anyio.sleep(after)
    async with pool.lease("gate", owner=owner, **request) as host:
        pool.log.append(owner)
        await anyio.sleep(seconds)
        return host


@pytest.mark.parametrize("slots", [1, 4])
async def test_a_hundred_tasks_do_not_starve_one_and_the_bound_holds(pool, slots):
    configure(pool, slots)
    began = anyio.current_time()
    await together(*(work(pool, "big") for _ in range(99)), work(pool, "small", after=0.5))
    assert pool.log.index("small") < 2 * slots and anyio.current_time() - began == 100 / slots


async def test_a_queued_lease_says_what_it_waits_for_and_readers_see_the_slots(pool, tmp_path):
    async def look():
        await anyio.sleep(0.9)
        return read_hosts(tmp_path)

    configure(pool, 1)
    first, second = [], []
    *_, seen = await together(work(pool, on_wait=first.append), work(pool, after=0.1, on_wait=second.append), look())
    assert (first, second) == ([], ["a Gate slot", ""])
    assert [(host["name"], host["busy"]["gate"], host["slots"]["gate"]) for host in seen] == [("local", 1, 1)]


@pytest.mark.parametrize("seconds", [0.5, 1])
async def test_a_lease_that_is_given_up_loses_no_slot(pool, seconds):
    async def give_up():
        with anyio.move_on_after(seconds):
            await work(pool, after=0.1)

    configure(pool, 1)
    await together(work(pool), give_up())
    assert await work(pool) == "local"


async def test_new_settings_apply_to_those_who_wait_and_count_those_who_run(pool):
    async def widen():
        await anyio.sleep(1)
        configure(pool, 2)
        await anyio.sleep(1)
        return len(pool.log)

    configure(pool, 1)
    assert (await together(widen(), *(work(pool, seconds=10) for _ in range(3))))[0] == 2


async def test_work_that_no_host_can_take_is_an_error_and_no_hang(pool):
    configure(pool, 0)
    with pytest.raises(BadInput, match="no host has a Gate slot\n  fix: set gate_slots to 1"):
        await work(pool)
    configure(pool, 1, big={"labels": ["gpu"], "gate_slots": 0})
    with pytest.raises(BadInput, match="did you mean 'gpu'"):
        await work(pool, label="gpus")
    with pytest.raises(BadInput, match="no host has a Gate slot and the label 'gpu'"):
        await work(pool, label="gpu")
    with pytest.raises(BadInput, match="this machine's"):
        configure(pool, local={})


async def test_labels_warm_checkouts_and_likeness_decide_the_host(pool):
    configure(pool, wide={"gate_slots": 5}, gpu={"labels": ["cuda"]})
    like = HostAffinity()
    assert await work(pool, label="wide") == "wide"
    assert await work(pool, label="cuda", repo="shop", like=like) == "gpu"
    assert [await work(pool, repo=repo) for repo in ("blog", "shop")] == ["wide", "gpu"]
    assert await together(*(work(pool, like=like) for _ in range(3))) == ["gpu"] * 3


async def test_a_proof_whose_host_is_lost_moves_to_another_build_but_never_another_platform(pool):
    configure(pool, first={"labels": ["a"]}, second={}, mac={"gate_slots": 5})
    like = HostAffinity()
    assert [await work(pool, label="mac"), await work(pool, label="a", like=like)] == ["mac", "first"]
    pool.hosts["first"].report(HostLost("it went silent"))
    assert await together(work(pool, like=like), work(pool, like=like)) == ["second"] * 2


async def test_work_waits_for_a_lost_host_but_not_for_ever(pool):
    async def recover():
        await anyio.sleep(3)
        pool.down.clear()

    configure(pool, big={})
    pool.down["big"], told = HostLost("it went silent"), []
    with pytest.raises(EnvironmentFailed, match="it went silent") as failure:
        await work(pool, on_wait=told.append)
    assert told == ["host big to answer", "host big: it went silent"] and not isinstance(failure.value, HostLost)
    assert (await together(work(pool), recover()))[0] == "big"


async def test_a_host_that_refuses_troubles_no_work_that_another_can_do(pool):
    configure(pool, 1, big={})
    pool.down["big"] = EnvironmentFailed("it refused the login")
    assert await together(work(pool), work(pool)) == ["local", "local"]


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("gate_slots = 1", "either `ssh` or `dask`"),
        ('ssh = "a"\ndask = "tcp://b:1"', "either `ssh` or `dask`"),
        ('ssh = "-oProxyCommand=x"', "no SSH address"),
        ('ssh = "a:99999"', "no SSH address"),
        ('dask = "scheduler"', "tls://HOST:PORT"),
        ('dask = "tcp://a:1"\ntls_ca = "ca.pem"', "no effect"),
        ('ssh = "a"\ngate_slots = -1', "no count of slots"),
        ('ssh = "a"\nlabel = "x"', "did you mean 'labels'"),
    ],
)
def test_a_bad_host_table_is_named(tmp_path, table, said):
    (tmp_path / "config.toml").write_text(f"[hosts.big]\n{table}\n")
    with pytest.raises(BadInput, match=rf"(?s)config\.toml: hosts\.big.*{said}"):
        load_settings(tmp_path / "config.toml")


def test_no_library_for_remote_hosts_is_imported_until_one_is_needed():
    code = "import sys, bondsmith.gates.service, bondsmith.hosts.doctor; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert "bondsmith.hosts.pool" in loaded and not {"asyncssh", "distributed"} & set(loaded)


def test_the_manuals_recipes_are_valid_settings():
    recipes = re.findall(r"(?s)```toml\n(.*?)```", (Path(__file__).parents[2] / "docs/hosts.md").read_text())
    assert [list(Settings.model_validate(tomllib.loads(each)).hosts) for each in recipes] == [["big"], ["cluster"]]
