"""What `check` adds to the runs that it needs, in a repo of 5,000 files."""

import random
import resource
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.changes import branch
from tests.support.measuring import compare, new_user
from tests.support.repos import commit, git
from tests.support.unittest_repo import RIGHT, STOCK, TEST

FILES, ROUNDS, RUNS, SLOTS = 5000, 5, 5, 2


def timed(work):
    """Seconds on the clock, and of CPU."""
    began, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    work()
    return time.perf_counter() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def bare_runs(user, repo):
    def run(_):
        subprocess.run(["sh", "test.sh"], cwd=repo, env=user.env, capture_output=True, check=True)

    with ThreadPoolExecutor(SLOTS) as slots:
        list(slots.map(run, range(RUNS)))


def added(user, repo):
    """Each time on a base and a HEAD that no Gate has run on."""
    git(repo, "switch", "-q", "main")
    commit(repo, {"note": str(time.time())})
    git(repo, "switch", "-q", "change")
    git(repo, "merge", "-q", "--no-edit", "main")
    check, bare = timed(lambda: user.run("check", cwd=repo)), timed(lambda: bare_runs(user, repo))
    return check[0] - bare[0], check[1] - bare[1]


def main():
    chance = random.Random(1)
    others = {f"lib/d{number % 100}/m{number}.py": f"X = '{chance.randbytes(1000).hex()}'\n" for number in range(FILES)}
    with new_user("true", f"gate_slots = {SLOTS}") as user:
        user.env.pop("PYTHONDONTWRITEBYTECODE", None)
        repo = branch(user.folder / "shop", STOCK | others | {".gitignore": "*.log\n__pycache__/\n"}, [TEST, RIGHT])
        first, *later = (added(user, repo) for _ in range(1 + ROUNDS))
    wall, cpu = map(statistics.median, zip(*later, strict=True))
    compare(f"seconds added by the first check, which makes the checkouts ({first[1]:.2f} of CPU)", first[0], 1)
    compare(f"seconds added by a later check ({cpu:.2f} of CPU)", wall, 1)


if __name__ == "__main__":
    main()
