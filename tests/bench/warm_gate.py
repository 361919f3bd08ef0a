"""A Gate's overhead in a warm checkout of 5,000 files, beside a fresh `git clone`."""

import random
import statistics
import tempfile
import time
from pathlib import Path

from bondsmith.base.event_loop import run_async
from tests.support.gates import Shop
from tests.support.measuring import compare
from tests.support.repos import git

FILES, DIFFERING, ROUNDS = 5000, 40, 15


async def measure(folder):
    chance = random.Random(1)
    files = {f"d{number % 100}/f{number}.txt": chance.randbytes(1000).hex() for number in range(FILES)}
    shop, gates, clones = Shop(folder, files), [], []
    git(shop.repo, "gc", "-q")
    async with shop.open():
        await shop.ask("true")
        for number in range(ROUNDS):
            began = time.perf_counter()
            git(folder, "clone", "-q", shop.repo, f"clone{number}")
            clones.append(time.perf_counter() - began)
            tree = await shop.tree(dict.fromkeys(chance.sample(list(files), DIFFERING // 2), str(number)))
            began = time.perf_counter()
            result, cached = await shop.ask("true", tree)
            gates.append(time.perf_counter() - began)
            assert (result.exit_code, cached) == (0, False)
    return statistics.median(gates), statistics.median(clones)


def main():
    with tempfile.TemporaryDirectory() as folder:
        gate, clone = run_async(measure, Path(folder))
    compare(f"a Gate of `true`, {gate * 1000:.0f} ms beside {clone * 1000:.0f} ms for a clone", gate / clone, 1 / 3)


if __name__ == "__main__":
    main()
