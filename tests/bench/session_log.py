"""Peak memory while a Session log of 200 MB is written and read, beside a log of 2 MB."""

import json
import math
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MB = 10**6


def _tool_use(size):
    use = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "make test"}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": "passed " * (size // 7)}
    events = [{"type": kind, "message": {"content": [block]}} for kind, block in (("assistant", use), ("user", result))]
    return "".join(json.dumps(event) + "\n" for event in events)


SHAPES = {
    "actions of 1 kB": lambda: _tool_use(800),
    "actions of 7 MB": lambda: _tool_use(7 * MB),
    "one line": lambda: "word " * 1000,
}


def _measure(argv, **options):
    """Peak megabytes and seconds."""
    began = time.monotonic()
    child = subprocess.Popen(argv, stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, argv
    return usage.ru_maxrss / (MB if sys.platform == "darwin" else 1000), time.monotonic() - began


def _record(folder):
    """A WorkerService whose "Claude Code" plays the stream back."""
    from bondsmith.base.event_loop import run_async
    from tests.support.workers import Bench

    (harness := folder / "claude").write_text(f"#!/bin/sh\ncat {shlex.quote(str(folder / 'stream'))}\n")
    harness.chmod(0o755)
    settings = f'launcher = "claude-code"\nsandbox = "off"\n[launchers.claude-code]\nprogram = "{harness}"'
    bench = Bench(folder)
    run_async(bench.work, settings)
    assert min((folder / "stream").stat().st_size, 32 * MB) <= bench.sessions[0].log.stat().st_size < 34 * MB


def _write(folder, shape, megabytes):
    unit = SHAPES[shape]()
    with (folder / "stream").open("w") as stream:
        stream.writelines(unit for _ in range(math.ceil(int(megabytes) * MB / len(unit))))


def _run(shape, megabytes):
    """This process stays small, since a child's peak starts at its parent's."""
    with tempfile.TemporaryDirectory() as folder:
        child = [sys.executable, "-m", "tests.bench.session_log"]
        _measure([*child, "write", folder, shape, str(megabytes)])
        recording, seconds = _measure([*child, "record", folder])
        env = os.environ | {"BONDSMITH_HOME": f"{folder}/home"}
        reading, _ = _measure([sys.executable, "-m", "bondsmith", "sessions", "fix", "--json"], env=env)
    print(f"{megabytes:>4} MB, {shape:<16} recording {recording:.0f} MB in {seconds:.1f} s; sessions {reading:.0f} MB")
    return max(recording, reading)


def main():
    small, large = _run("actions of 1 kB", 2), max(_run(shape, 200) for shape in SHAPES)
    print(f"peak {large:.0f} MB (target: under 100), {large / small:.2f} times that of the small log")


if __name__ == "__main__":
    if sys.argv[1:]:
        {"write": _write, "record": _record}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
    else:
        main()
