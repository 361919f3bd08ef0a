"""Records each runner's reports on its sample: python -m tests.runners.record [RUNNER...]"""

import re
import socket
import sys
import tempfile
from pathlib import Path

from tests.conftest import TOOLS
from tests.runners.running import run, runner
from tests.runners.samples import SAMPLES

FOLDER = Path(__file__).with_name("recordings")
COMMANDS = {f"{name}.txt": (name, sample.run) for name, sample in SAMPLES.items()}
COMMANDS |= {f"{name}.xml": (name, sample.junit) for name, sample in SAMPLES.items() if sample.junit}


def scrubbed(report, scratch):
    places = {f"{scratch}/the repo": "/repo", f"{scratch}/the%20repo": "/repo", scratch: "/scratch"}
    places |= {(TOOLS / "node_modules").resolve(): "/node_modules", sys.prefix: "/venv", sys.base_prefix: "/python"}
    text = report.decode()
    for place, name in places.items():
        text = text.replace(str(place), name)
    return re.sub(r"/scratch/the report\.\w+", "/shims", text).replace(f'"{socket.gethostname()}"', '"host"')


def main():
    for file, (name, command) in COMMANDS.items():
        if sys.argv[1:] and name not in sys.argv:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            ran = run(runner(name, command), SAMPLES[name].files, Path(scratch))
            (FOLDER / file).write_text(scrubbed(ran.report, scratch), encoding="utf-8")


if __name__ == "__main__":
    main()
