"""Peak memory while a Session log of 200 MB is written and read, beside a log of 2 MB."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anyio

from tests.support.crew import Bench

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
    """Runs in a process of its own: a Crew whose "Claude Code" plays the stream back."""
    (harness := folder / "claude").write_text(f"#!/bin/sh\ncat {shlex.quote(str(folder / 'stream'))}\n")
    harness.chmod(0o755)
    settings = f'launcher = "claude-code"\nsandbox = "off"\n[launchers.claude-code]\nprogram = "{harness}"'
    bench = Bench(folder)
    anyio.run(bench.work, settings, backend="trio")
    assert bench.sessions[0].log.stat().st_size >= (folder / "stream").stat().st_size


def _run(name, unit, size):
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/stream", "w") as stream:
            stream.writelines(unit for _ in range(-(-size // len(unit))))
        recording, seconds = _measure([sys.executable, "-m", "tests.bench.session_log", folder])
        env = os.environ | {"BONDSMITH_HOME": f"{folder}/home"}
        reading, _ = _measure([sys.executable, "-m", "bondsmith", "sessions", "fix", "--json"], env=env)
    print(f"{size // MB:>4} MB, {name:<16} recording {recording:.0f} MB in {seconds:.1f} s; sessions {reading:.0f} MB")
    return max(recording, reading)


def main():
    small = _run("actions of 1 kB", _tool_use(800), 2 * MB)
    large = max(_run(name, unit(), 200 * MB) for name, unit in SHAPES.items())
    print(f"peak {large:.0f} MB (target: under 100), {large / small:.2f} times that of the small log")


if __name__ == "__main__":
    _record(Path(sys.argv[1])) if sys.argv[1:] else main()
