"""The CPU time of `check` on a pytest suite that computes for 20 s, beside that of pr-witness on the same change."""

import os
import subprocess
import time

import psutil

from tests.support.measuring import compare, new_user, peer_programs
from tests.support.repos import commit, git, make_repo

FILES, TESTS, SECONDS = 40, 5, 20
CODE = "def work(steps):\n    return sum(n * n % 7 for n in range(steps)) >= 0\n"


def steps_for(seconds):
    began = time.process_time()
    sum(n * n % 7 for n in range(10**7))
    return int(10**7 * seconds / (time.process_time() - began))


def cpu(argv, repo, env):
    before = busy_seconds()
    done = subprocess.run(argv, cwd=repo, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return busy_seconds() - before


def busy_seconds():
    """Of the whole machine, so that a process in a sandbox counts whether or not anything waits for it."""
    times = psutil.cpu_times()
    return times.user + times.nice + times.system


def main():
    programs, steps = peer_programs("pr-witness", "pr-witness==0.3.2", "pytest"), steps_for(SECONDS / FILES / TESTS)
    tests = "import shop\n" + "".join(f"\n\ndef test_{n}():\n    assert shop.work({steps})\n" for n in range(TESTS))
    files = {f"tests/test_{number:02}.py": tests for number in range(FILES)}
    with new_user("true") as user:
        env = user.env | {"PATH": os.pathsep.join([str(programs), user.env["PATH"]])}  # both use the same pytest
        settings = {"pytest.ini": "[pytest]\npythonpath = .\n", ".gitignore": "__pycache__/\n.pytest_cache/\n"}
        repo = make_repo(user.folder / "shop", files | settings | {"shop.py": CODE})
        git(repo, "switch", "-qc", "change")
        new_test = "\n\ndef test_half():\n    assert shop.half(4) == 2\n"
        commit(repo, {"tests/test_20.py": tests + new_test, "shop.py": f"{CODE}\n\ndef half(n):\n    return n // 2\n"})
        bare = cpu([programs / "pytest", "-q"], repo, env)
        theirs = cpu([programs / "pr-witness", "--base", "main"], repo, env)
        ours = cpu(["bondsmith", "check", "--base", "main"], repo, env)
    compare(
        f"CPU of `check`, {ours:.1f} s beside {theirs:.1f} s, where the suite takes {bare:.1f} s", ours / theirs, 0.5
    )


if __name__ == "__main__":
    main()
