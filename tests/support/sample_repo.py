"""A small repo, and shell scripts that play Workers in it."""

import json
import os
import textwrap
from contextlib import suppress

import psutil

from tests.support.repos import make_repo, write

TESTED = {
    ".bondsmith/config.toml": '[gates.test]\nrun = "python -m unittest"\n[tests]\nrunner = "unittest"\n',
    "cart.py": "def total(prices):\n    return sum(prices)\n",
    "tests/__init__.py": "",
    "tests/test_cart.py": """
        import unittest
        import cart

        class Total(unittest.TestCase):
            def test_sum(self):
                self.assertEqual(cart.total([1, 2]), 3)
        """,
}
PLAIN = {".bondsmith/config.toml": "[gates.lint]\nrun = '! { test -e left && test -e right; }'\n", "file": "base\n"}
SAVE = "git add -A; git commit -qm change --allow-empty"
RED = f"""
printf 'import unittest, cart\\nclass Half(unittest.TestCase):\\n    def test_half(self):\\n        self.assertEqual(cart.half(4), 2)\\n' > tests/test_half.py
{SAVE}
"""  # noqa: E501
GREEN = f"printf 'def half(n):\\n    return n // 2\\n' >> cart.py; {SAVE}"
WRONG = f"printf 'def half(n):\\n    return n\\n' >> cart.py; {SAVE}"
REVIEW = """for name in $BONDSMITH_WRITES; do echo '{"findings": []}' > "$BONDSMITH_DOCS/$name"; done"""
INTEGRATE = {"name": "integrate", "action": "integrate", "post": ["gate_pool_pass"]}


def by_step(**scripts):
    cases = "".join(f"{name}) {textwrap.dedent(script).strip() or ':'}\n;;\n" for name, script in scripts.items())
    return f'case "$BONDSMITH_STEP" in\n{cases}esac\necho "All tests pass."\n'


def work(name="work", *post, **more):
    return {"name": name, "worker": {"prompt": "p.md"}, "post": list(post or ["committed"]), **more}


def own_flow(user, *steps, prompt="Do it.", phases=None):
    phases = phases or [{"name": "implement", "each": "task", "steps": steps}]
    write(
        user.home / "flows/own",
        {"flow.json": json.dumps({"format": 1, "name": "own", "phases": phases}), "p.md": prompt},
    )


def init(user, *options, files=PLAIN, flow="own", tasks=None, name="f"):
    repo = user.folder / "shop"
    if not repo.exists():
        make_repo(repo, files, branch="trunk")
    if tasks:
        write(user.folder, {"tasks.json": json.dumps({"tasks": [{"goal": "Do it."} | each for each in tasks]})})
        options += ("--doc", user.folder / "tasks.json")
    user.run("init", name, "--flow", flow, "--brief", "Add half(n).", *options, cwd=repo)
    return repo


def steps(user, name="f"):
    return {(row["task"], row["step"]): row for row in user.json("status", name)["steps"]}


def branch(user, name="f"):
    return user.json("status", name)["repos"][0]


class Pause:
    """A place in a Worker's script at which it waits for the test."""

    def __init__(self, folder, name="pause"):
        self._there, self._on = folder / f"{name}.there", folder / f"{name}.on"
        os.mkfifo(self._there)
        os.mkfifo(self._on)
        self.script = f"echo > '{self._there}'; cat '{self._on}'"

    def reached(self):
        self._there.read_text()

    def release(self):
        self._on.write_text("")


def processes_in(folder):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process.cmdline()] * process.cwd().startswith(str(folder))
    return found
