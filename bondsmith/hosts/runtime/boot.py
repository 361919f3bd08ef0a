"""The first code on a remote host: saves this package there, and starts a deputy from it."""

from __future__ import annotations

import importlib
import os
import shutil
import sys
import tempfile


def boot(home: str, version: str, sources: dict[str, str], lost_after: float) -> None:
    if sys.version_info < (3, 9):  # noqa: UP036 (this is the host's Python)
        sys.exit(f"Python 3.9 or newer is needed, and {sys.executable} is older")
    home = os.path.realpath(os.path.join(os.path.expanduser("~"), os.path.expanduser(home)))
    code = os.path.join(home, "code", version)
    if not os.path.exists(code):
        os.makedirs(home, mode=0o700, exist_ok=True)
        os.makedirs(os.path.dirname(code), exist_ok=True)
        _save(sources, code)
    sys.path.append(code)
    importlib.import_module("runtime.server").serve(home, lost_after)


def _save(sources: dict[str, str], code: str) -> None:
    draft = tempfile.mkdtemp(dir=os.path.dirname(code))
    os.mkdir(os.path.join(draft, "runtime"))
    for name, source in sources.items():
        with open(os.path.join(draft, "runtime", name), "w", encoding="utf-8") as file:
            file.write(source)
    try:
        os.rename(draft, code)
    except OSError:  # another deputy was first
        shutil.rmtree(draft)
