"""Gates on remote hosts: a warm one's overhead beside a local one's, and 64 of 2 s on 4 hosts of 4 slots."""

import os
import random
import statistics
import tempfile
import time
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path

import anyio

from bondsmith.base.event_loop import run_async
from tests.support.gates import Shop, together
from tests.support.hosts import Cluster, Sshd
from tests.support.measuring import compare
from tests.support.repos import git

FILES, DIFFERING, ROUNDS = 5000, 40, 21
HOSTS, SLOTS, GATES, SECONDS = 4, 4, 64, 2
IDLE_SLOTS, IDLE_SECONDS = 32, 15


def own_cpu():
    """This process stands for the supervisor. The servers are not counted until they end."""
    return sum(os.times()[:4])


async def overheads(folder, tables):
    """The median seconds and mean home CPU of a Gate of `true` on a new tree, for each way of running it in turn."""
    chance = random.Random(1)
    files = {f"d{number % 100}/f{number}.txt": chance.randbytes(1000).hex() for number in range(FILES)}
    async with AsyncExitStack() as stack:
        shops, figures = {}, {name: [] for name in tables}
        for name, table in tables.items():
            shop = Shop(folder / name, files)
            git(shop.repo, "gc", "-q")
            settings = {"gate_slots": 0, "hosts": {name: table}} if table else {}
            shops[name] = await stack.enter_async_context(shop.open(**settings))
            await shop.says("true")
        for number in range(ROUNDS):
            changes = dict.fromkeys(chance.sample(list(files), DIFFERING // 2), str(number))
            for name, shop in shops.items():
                tree, began, cpu = await shop.tree(changes), time.perf_counter(), own_cpu()
                result, cached = await shop.ask("true", tree)
                figures[name].append((time.perf_counter() - began, own_cpu() - cpu))
                assert (result.exit_code, result.host, cached) == (0, name, False)
    return {
        name: (statistics.median(wall for wall, _ in rows), statistics.mean(cpu for _, cpu in rows))
        for name, rows in figures.items()
    }


async def fan_out(folder, servers):
    """The seconds from cold, with no connection and nothing on the hosts, and then again."""
    hosts, times = {f"host{n}": server.table(gate_slots=SLOTS) for n, server in enumerate(servers)}, []
    async with Shop(folder).open(gate_slots=0, hosts=hosts) as shop:
        for turn in range(2):
            trees = [await shop.tree({"a.txt": f"{turn} {number}"}) for number in range(GATES)]
            began = time.perf_counter()
            answers = await together(*(shop.ask(f"sleep {SECONDS}", tree) for tree in trees))
            times.append(time.perf_counter() - began)
            assert {(result.exit_code, cached) for result, cached in answers} == {(0, False)}
    return times


async def idling(folder, server):
    """What one open slot costs at home, in cores, and on its host in bytes."""
    hosts = {"far": server.table(gate_slots=IDLE_SLOTS + 1)}
    async with Shop(folder).open(gate_slots=0, hosts=hosts) as shop, AsyncExitStack() as stack:
        await stack.enter_async_context(shop.pool.lease("gate", owner="f"))
        for _ in range(IDLE_SLOTS):
            await stack.enter_async_context(shop.pool.lease("gate", owner="f"))
        cpu = time.process_time()
        await anyio.sleep(IDLE_SECONDS)
        cores = (time.process_time() - cpu) / IDLE_SECONDS / IDLE_SLOTS
        there = [each for connection in server.connections() for each in connection.children(recursive=True)]
        return cores, there[-1].memory_info().rss


def main():
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder, servers = Path(name), []
        for number in range(HOSTS):
            servers.append(Sshd(folder / f"sshd{number}"))
            stack.callback(servers[-1].kill)
        times = run_async(fan_out, folder / "fan", servers)
        for state, seconds in zip(("cold", "warm"), times, strict=True):
            ideal = GATES * SECONDS / (HOSTS * SLOTS)
            compare(
                f"{GATES} Gates on {state} hosts, {seconds:.1f} s beside the ideal {ideal:g} s", seconds / ideal, 1.25
            )
        cores, there = run_async(idling, folder / "idle", servers[0])
        print(f"an open slot: {cores:.3%} of a core at home, {there / 1e6:.0f} MB on its host")
        cluster = Cluster(folder / "dask", workers=1)
        stack.callback(cluster.kill)
        tables = {"local": None, "ssh": servers[0].table(), "dask": cluster.table()}
        figures = run_async(overheads, folder, tables)
    local = figures.pop("local")[0]
    for way, (seconds, cpu) in figures.items():
        what = f"a warm Gate by {way}, {seconds * 1000:.0f} ms ({cpu * 1000:.0f} ms of CPU at home)"
        compare(f"{what} beside {local * 1000:.0f} ms locally", seconds / local, 3)


if __name__ == "__main__":
    main()
