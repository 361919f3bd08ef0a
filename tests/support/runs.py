"""Small Flows over small repos, for tests and benchmarks of the engine itself."""

import json
import time

from tests.support.repos import make_repo, write

TRIVIAL_GATE = {".bondsmith/config.toml": '[gates.lint]\nrun = "true"\n'}
COMMIT = """
    name="$BONDSMITH_FEATURE.$BONDSMITH_TASK.$BONDSMITH_STEP"
    echo "$name" >"$name"
    git add -A
    git diff --cached --quiet || git commit -qm "$name"
"""
WORK = {"name": "work", "worker": {"prompt": "prompt.md"}, "post": ["committed", "exit_zero: gate:lint"]}
INTEGRATE = {"name": "integrate", "action": "integrate", "post": ["exit_zero: gate:lint"]}


def make_flow(folder, steps, **phase):
    """A Flow of one Phase, `go`."""
    flow = {"format": 1, "name": folder.name, "phases": [{"name": "go", "steps": steps, **phase}]}
    write(folder, {"flow.json": json.dumps(flow), "prompt.md": "{{ brief }}\n"})
    return folder


def make_repos(folder, count, files=TRIVIAL_GATE):
    return [make_repo(folder / f"repo{number}", files | {"README": f"{number}\n"}) for number in range(count)]


def make_tasks(folder, tasks):
    write(folder, {"tasks.json": json.dumps({"tasks": [{"goal": "Work.", **task} for task in tasks]})})
    return folder / "tasks.json"


def init(name, flow, repos, *more):
    """The command that makes a Feature."""
    return ("init", name, "--flow", flow, "--brief", "Work.", *(f"--repo={repo}" for repo in repos), *more)


def until(condition, every=0.005, seconds=200):
    """Gives the condition's value as soon as it has one."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition.__qualname__}"
        time.sleep(every)
    return value
