import os
import subprocess
import sys
from contextlib import asynccontextmanager

import psutil
import pytest

from bondsmith.config.access import Policy
from bondsmith.config.settings import Settings
from bondsmith.home.paths import Home
from bondsmith.hosts import jobs
from bondsmith.hosts.pool import HostPool
from bondsmith.hosts.port import PoolOptions, Process
from bondsmith.hosts.runtime import frames
from bondsmith.hosts.runtime.lease import Lease
from bondsmith.hosts.runtime.sandbox import mechanisms
from bondsmith.hosts.runtime.sandbox.launch import Launch
from bondsmith.views.hosts import read_hosts
from tests.support.hosts import end
from tests.support.programs import require_sandbox

pytestmark = pytest.mark.anyio
SUPERVISOR = """
import os, sys, anyio
from pathlib import Path
from bondsmith.config.access import Access
from bondsmith.config.settings import Settings
from bondsmith.hosts.pool import HostPool
from bondsmith.hosts.port import Process
from bondsmith.home.paths import Home

async def main(home, mode, script, tracker):
    async with HostPool(Home(Path(home))) as pool:
        pool.configure(Settings(sandbox=mode))
        access = Access(write=(tracker,))
        async with pool.lease("worker", owner="f") as slot:
            await slot.run(Process(("sh", "-c", script), "/", inherited=os.environ, access=access), len, len)

anyio.run(main, *sys.argv[1:], backend="trio")
"""


@pytest.fixture
def portable(monkeypatch):
    """Turns off all that only Linux has."""
    monkeypatch.setenv("BONDSMITH_PORTABLE", "1")
    monkeypatch.setattr(mechanisms, "_chosen", {})


@asynccontextmanager
async def pool_in(folder, **settings):
    async with HostPool(Home(folder / "home")) as pool:
        pool.configure(Settings(**settings))
        yield pool


async def run(pool, script, **options):
    async with pool.lease("gate", owner="f") as slot:
        return await slot.run(Process(("sh", "-c", script), "/", inherited=os.environ, **options), len, len)


def supervise(folder, mode, script, tracker):
    supervisor = psutil.Popen([sys.executable, "-c", SUPERVISOR, folder / "home", mode, script, tracker.path])
    tracker.wait_for_start()
    return supervisor


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["bubblewrap", "landlock", "off"])
def test_nothing_outlives_a_killed_supervisor(tmp_path, tracker, mode):
    require_sandbox(mode)
    supervisor = supervise(tmp_path, mode, f"{tracker.detach}; yes", tracker)
    assert not tracker.all_ended()
    supervisor.kill()
    tracker.wait_for_end()
    supervisor.wait()
    assert [(host["state"], host["busy"]["worker"]) for host in read_hosts(tmp_path / "home")] == [("unused", 0)]


@pytest.mark.slow
async def test_the_next_pool_ends_what_a_dead_pools_dead_monitor_left_and_nothing_of_a_live_one(tmp_path, tracker):
    supervisor = supervise(tmp_path, "off", f"{tracker.hold}; setsid sleep 600 & echo >&9; wait", tracker)
    async with pool_in(tmp_path):
        assert len(supervisor.children(recursive=True)) == 3 and not tracker.all_ended()
    monitors = supervisor.children()
    supervisor.suspend()
    end([*monitors, supervisor])
    supervisor.wait()
    assert not tracker.all_ended()
    async with pool_in(tmp_path):
        await tracker.ended()


async def test_a_job_whose_monitor_is_killed_is_ended_and_counts_as_signalled(tmp_path, tracker):
    async with pool_in(tmp_path, sandbox="off") as pool:
        ending = await run(pool, f"{tracker.hold}; setsid sleep 600 & kill -9 $PPID; sleep 600")
    assert ending.how == "signalled"
    await tracker.ended()


async def test_without_linux_groups_job_ids_and_parents_still_find_everything(tmp_path, tracker, portable):
    detached = "sleep 600 & (setsid sleep 600 &); (env -i sleep 600 &); setsid sh -c 'setsid env -i sleep 600 & wait' &"
    async with pool_in(tmp_path, sandbox="off") as pool:
        assert (await run(pool, f"{tracker.hold}; {detached} exit 5")).code == 5
    await tracker.ended()


def test_time_that_the_machine_sleeps_counts_towards_no_limit(tmp_path):
    start = "import itertools; from bondsmith.hosts.runtime import monitor; "
    start += "monitor.time.monotonic = itertools.count(step=86400).__next__; monitor.main()"
    process = Process(("sh", "-c", "cat; exit 7"), "/", inherited=os.environ, stdin=b"x", timeout=3000, silence=3000)
    with subprocess.Popen([sys.executable, "-c", start], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as monitor:
        job = jobs.job_for(process, PoolOptions(tmp_path, "pool"), Policy(sandbox="none", network="open"))
        monitor.stdin.write(Launch(Lease(str(tmp_path)), job).request)
        monitor.stdin.flush()
        replies = bytearray(monitor.stdout.read())
    assert [frames.take(replies)[:3] for _ in range(2)] == [("stdout", b"x"), ("ending", "exited", 7)]


@pytest.mark.parametrize("mode", ["bubblewrap", "landlock"])
async def test_after_runs_when_the_time_is_up_and_still_finds_the_service(tmp_path, mode):
    require_sandbox(mode)
    (own := tmp_path / "own").mkdir()
    files = {"before": f"sleep 600 & echo $! > {own}/pid", "after": f"cd {own}; kill $(cat pid) && mv pid ended"}
    commands = {key: ("sh", "-c", text) for key, text in files.items()}
    async with pool_in(tmp_path, sandbox=mode) as pool:
        ending = await run(pool, "sleep 600", timeout=2, own=(str(own),), **commands)
    assert (ending.how, ending.of_before, os.listdir(own)) == ("timeout", False, ["ended"])
