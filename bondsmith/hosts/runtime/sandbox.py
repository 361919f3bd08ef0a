"""Wraps a monitor in bubblewrap, which hides the home but for some folders, and leaves the rest as it is."""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence

from bondsmith.base.environment import child_environment

# The capabilities that root needs for ordinary work. With any other it could unmount what hides the home.
_KEPT_BY_ROOT = "CHOWN DAC_OVERRIDE FOWNER FSETID KILL SETGID SETUID SETFCAP NET_BIND_SERVICE NET_RAW SYS_CHROOT"


def wrapper(hidden: Sequence[str], own: Sequence[str], readable: Sequence[str]) -> list[str]:
    """Returns the start of a command line. What follows it is process 1, so all others end when it does."""
    argv = [*_isolation(), *(word for folder in sorted(hidden) for word in ("--tmpfs", folder))]
    ours = (sys.base_prefix, sys.prefix, os.path.dirname(__file__))
    needed = [path for path in ours if any(f"{path}/".startswith(f"{folder}/") for folder in hidden)]
    binds = {**dict.fromkeys([*needed, *readable], "--ro-bind-try"), **dict.fromkeys(own, "--bind-try")}
    for folder in sorted(binds):  # a folder sorts before those in it, so the innermost wins
        argv += [binds[folder], folder, folder]
    return [*argv, *(word for folder in hidden for word in ("--remount-ro", folder)), "--chdir", "/"]


def environment() -> dict[str, str]:
    """Returns the few variables that a monitor needs, since its job can read them."""
    names = ("PATH", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE", "BONDSMITH_PORTABLE")
    return child_environment(os.environ, keep=lambda name: name in names)


@functools.cache
def problem() -> str:
    """Says why there can be no sandbox on this machine, or "" if there can."""
    if sys.platform != "linux" or os.environ.get("BONDSMITH_PORTABLE"):
        return "bubblewrap needs Linux"
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    trial = subprocess.run([*_isolation(), "/bin/sh", "-c", ":"], capture_output=True, input=b"", env=environment())
    cause = trial.stderr.decode(errors="replace").strip()[:200] or f"exit code {trial.returncode}"
    return f"bubblewrap does not work here ({cause})" if trial.returncode else ""


def _isolation() -> list[str]:
    argv = ["bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--as-pid-1", "--proc", "/proc"]
    if os.geteuid() == 0:
        kept = _KEPT_BY_ROOT.split()
        argv += ["--cap-drop", "ALL", *(word for name in kept for word in ("--cap-add", f"CAP_{name}"))]
    return argv
