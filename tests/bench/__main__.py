"""Runs every benchmark, or those that are named, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

from bondsmith.base.errors import nearest


def main():
    known = sorted(path.stem for path in Path(__file__).parent.glob("[!_]*.py"))
    for name in set(sys.argv[1:]) - set(known):
        sys.exit(f"there is no benchmark {name!r}: {nearest(name, known)}")
    failed = []
    for name in sys.argv[1:] or known:
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"tests.bench.{name}"]).returncode:
            failed.append(name)
    sys.exit(f"\ncould not be run: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
