"""What each sandbox adds to a process of a Feature, beside the same process with none."""

import os
import statistics
import tempfile
import time
from pathlib import Path

from bondsmith.base.event_loop import run_async
from bondsmith.config.settings import Settings
from bondsmith.home.paths import Home
from bondsmith.hosts.pool import HostPool
from bondsmith.hosts.port import Borrowed, Process
from bondsmith.hosts.runtime.sandbox import mechanisms
from tests.support.measuring import compare
from tests.support.repos import write

ROUNDS, TARGET_SECONDS = 40, 0.05


async def measure(folder, settings):
    write(folder, {"shop/node_modules/dep/index.js": "", "home/clone/file": ""})
    clone, seconds = str(folder / "home/clone"), {setting: [] for setting in settings}
    borrowed = Borrowed((str(folder / "shop/node_modules"),), (str(folder / "shop"),), f"{clone}/kept")
    async with HostPool(Home(folder / "home")) as pool:
        pool.configure(Settings())
        for setting in settings * ROUNDS:
            process = Process(
                ("sh", "-c", "true"), clone, {}, os.environ, own=(clone,), borrowed=borrowed, sandbox=setting
            )
            began = time.perf_counter()
            async with pool.lease("worker", owner="f") as slot:
                assert (await slot.run(process, len, len)).succeeded
            seconds[setting].append(time.perf_counter() - began)
    return {setting: statistics.median(each) for setting, each in seconds.items()}


def main():
    usable = [name for name in mechanisms.MECHANISMS if mechanisms.choose(name, True)[0] == name]
    with tempfile.TemporaryDirectory() as folder:
        seconds = run_async(measure, Path(folder), ["off", *usable])
    for name in usable:
        added = seconds[name] - seconds["off"]
        what = f"{name} adds {added * 1000:.0f} ms to a process of {seconds['off'] * 1000:.0f} ms, beside 50 ms"
        compare(what, added / TARGET_SECONDS, 1)


if __name__ == "__main__":
    main()
