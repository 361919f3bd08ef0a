"""`bondsmith status`, beside spec-kit's `specify workflow status` in a project with one finished run."""

import statistics
import subprocess
import time

from tests.support.measuring import compare, make_features, new_user, peer_programs, run_all
from tests.support.repos import write

PEER, ROUNDS = "specify-cli==1.2.3", 15
WORKFLOW = """
    schema_version: "1.0"
    workflow: {id: one, name: One, version: 1.0.0}
    steps: [{id: only, type: shell, run: "true"}]
"""
STEP = {"name": "only", "post": ["exit_zero: gate:lint"]}


def specify():
    return peer_programs("spec-kit", PEER) / "specify"


def seconds(user, argv):
    began = time.perf_counter()
    subprocess.run(argv, cwd=user.folder, env=user.env, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def measure(count, target):
    with new_user("true") as user:
        run_all(user, make_features(user, count, [STEP], repos=min(count, 10)))
        user.leave()
        write(user.folder, {"one.yml": WORKFLOW, ".specify/.keep": ""})
        seconds(user, [specify(), "workflow", "run", "./one.yml"])
        commands = [specify(), "workflow", "status"], ["bondsmith", "status"], ["bondsmith", "status", "f0"]
        rounds = [[seconds(user, argv) for argv in commands] for _ in range(ROUNDS)]
    peer, *ours = map(statistics.median, zip(*rounds, strict=True))
    for argv, median in zip(commands[1:], ours, strict=True):
        what = f"`{' '.join(argv)}` with {count:,} in the home, {median * 1000:.0f} ms beside {peer * 1000:.0f} ms"
        compare(what, median / peer, target)


def main():
    measure(1, 1 / 3)
    measure(1000, 0.5)


if __name__ == "__main__":
    main()
