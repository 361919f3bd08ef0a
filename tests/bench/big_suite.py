"""The memory and own CPU of `check` where the suite has 200,000 tests.

A stand-in runner writes the reports: it runs nothing, and cannot be narrowed, so that every run is of the whole suite.
Arguments choose among the shapes, as in `python -m tests.bench.big_suite junit-rows go-functions`.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support import big_runner
from tests.support.changes import branch, put
from tests.support.measuring import compare, new_user
from tests.support.repos import commit

TESTS, TESTS_IN_A_FILE = int(os.environ.get("BONDSMITH_BENCH_TESTS", 200_000)), 50
MAX_MEGABYTES, MAX_SECONDS = 400, 15
# Runs the command, and then says what its own process took, without the runner's.
MEASURED = """
import atexit, json, resource, sys
from bondsmith.cli.main import main
atexit.register(lambda: print(json.dumps(resource.getrusage(resource.RUSAGE_SELF)[:3]), file=sys.stderr))
main()
"""
CONFIG = '[gates.test]\nrun = "python3 big_runner.py {0} {1}"\n[tests]\nrunner = "{0}"\n'
OF_JUNIT = 'paths = ["tests/**"]\ncanary = { text = "{name}", file = "tests/{name}.txt" }\n'


def suite(runner, shape):
    language = big_runner.LANGUAGES[runner]
    files = {"big_runner.py": Path(big_runner.__file__).read_text(), "code.txt": "old\n", **language.beside}
    config = CONFIG.format(runner, TESTS) + (OF_JUNIT if runner == "junit" else "")
    if shape == "rows":
        return files | {".bondsmith/config.toml": config} | language.file(0, [big_runner.MANY, "old_0"])
    for number in range(TESTS // TESTS_IN_A_FILE):
        files |= language.file(number, [f"old_{number}_adds_up_the_cart_{each}" for each in range(TESTS_IN_A_FILE)])
    return files | {".bondsmith/config.toml": config}


def measure(user, repo, what, code):
    command = [sys.executable, "-c", MEASURED, "check"]
    done = subprocess.run(command, cwd=repo, env=user.env, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    in_user, in_system, kilobytes = json.loads(done.stderr.splitlines()[-1])
    compare(f"{what}: MB", kilobytes / 1024, MAX_MEGABYTES)
    compare(f"{what}: seconds of own CPU", in_user + in_system, MAX_SECONDS)


def make_repo(folder, runner, shape):
    added = big_runner.LANGUAGES[runner].file(TESTS, ["new_0"])
    return branch(folder, suite(runner, shape), [lambda files: added, put("code.txt", "old new\n")])


def main():
    for name in sys.argv[1:] or [f"{each}-{shape}" for each in big_runner.LANGUAGES for shape in ("rows", "functions")]:
        with new_user("true") as user:
            repo = make_repo(user.folder / "shop", *name.split("-"))
            measure(user, repo, f"{name}, a pass", 0)
            measure(user, repo, f"{name}, from the cache", 0)
            commit(repo, {"code.txt": "old new fault\n"})
            measure(user, repo, f"{name}, a hold", 1)


if __name__ == "__main__":
    main()
