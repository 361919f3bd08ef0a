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

FILES, ROUNDS, SLOTS, TARGET = 5000, 5, 2, 0.7


def timed(work):
    """Seconds on the clock, and of CPU."""
    began, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    work()
    return time.perf_counter() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def runs_made(user):
    return len(list(user.home.glob("repos/*/results/*/*/output.log")))


def bare_runs(user, repo, count):
    """The three tests take no time, so a run of some of them costs what a run of all does: the start of Python."""

    def run(_):
        subprocess.run(["sh", "test.sh"], cwd=repo, env=user.env, capture_output=True, check=True)

    with ThreadPoolExecutor(SLOTS) as slots:
        list(slots.map(run, range(count)))


def added(user, repo):
    """Each time on a base and a HEAD that no Gate has run on."""
    git(repo, "switch", "-q", "main")
    commit(repo, {"note": str(time.time())})
    git(repo, "switch", "-q", "change")
    git(repo, "merge", "-q", "--no-edit", "main")
    before = runs_made(user)
    check = timed(lambda: user.run("check", cwd=repo))
    runs = runs_made(user) - before
    bare = timed(lambda: bare_runs(user, repo, runs))
    return check[0] - bare[0], check[1] - bare[1], runs


def main():
    chance = random.Random(1)
    others = {f"lib/d{number % 100}/m{number}.py": f"X = '{chance.randbytes(1000).hex()}'\n" for number in range(FILES)}
    with new_user("true", f"gate_slots = {SLOTS}") as user:
        user.env.pop("PYTHONDONTWRITEBYTECODE", None)
        repo = branch(user.folder / "shop", STOCK | others | {".gitignore": "*.log\n__pycache__/\n"}, [TEST, RIGHT])
        first, *later = (added(user, repo) for _ in range(1 + ROUNDS))
    wall, cpu, runs = map(statistics.median, zip(*later, strict=True))
    compare(f"seconds added by the first check, which makes the checkouts ({first[1]:.2f} of CPU)", first[0], TARGET)
    compare(f"seconds added by a later check to its {runs} runs ({cpu:.2f} of CPU)", wall, TARGET)


if __name__ == "__main__":
    main()
