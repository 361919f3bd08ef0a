"""Enforces a policy with bubblewrap: the job has new namespaces, in which only what it may use is mounted."""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator

from . import landlock
from .paths import Paths, Use, on_the_way
from .policy import Policy

NAME = "bubblewrap"
# The capabilities that root needs for ordinary work, by their numbers. With any other it could undo the sandbox.
KEPT_BY_ROOT = {
    "CHOWN": 0,
    "DAC_OVERRIDE": 1,
    "FOWNER": 3,
    "FSETID": 4,
    "KILL": 5,
    "SETGID": 6,
    "SETUID": 7,
    "NET_BIND_SERVICE": 10,
    "SYS_CHROOT": 18,
    "SETFCAP": 31,
}
_TEMP = ("/tmp", "/var/tmp")


def lacks() -> str:
    return "it needs Linux" if sys.platform != "linux" else "" if shutil.which("bwrap") else "it is not installed"


def limits() -> list[str]:
    lacking = {
        "dependencies are read-only: layers need bubblewrap 0.11 and Linux 5.11": not has_layers(),
        "outside a Feature it cannot stop connections to abstract sockets, such as X11's: that needs Linux 6.12": (
            not landlock.has("scopes")
        ),
    }
    return [limit for limit, applies in lacking.items() if applies]


@functools.cache
def has_layers() -> bool:
    return _can_layer(os.path.dirname(os.path.realpath(sys.executable)))


def wrapper(policy: Policy, home: str, hidden: list[str]) -> list[str]:
    """Returns the start of a command line. What follows it is process 1, so all others end when it does.

    `home` is the folder that the job sees as its HOME. Nothing can be made in the `hidden` folders, even for a time.
    """
    paths, rules = policy.paths, dict(policy.rules())
    mounts = {path: _mount(path, use) for path, use in rules.items()}
    sealed = [path for path, use in rules.items() if use == "hidden" and os.path.isdir(path)]
    for path in map(os.path.realpath, hidden):
        mounts.setdefault(path, ["--tmpfs", path])
        sealed += [] if path in rules else [path]
    for path in _TEMP:
        mounts.setdefault(path, ["--perms", "1777", "--tmpfs", path])
    if paths.uses.get(own := os.path.realpath(policy.home), "hidden") == "hidden":
        mounts[own] = ["--bind", home, own]
        sealed = [path for path in sealed if path != own]
    words = [word for path in sorted(mounts) for word in mounts[path]]
    ends = [word for path in (*sealed, *([] if "/" in rules else ["/"])) for word in ("--remount-ro", path)]
    network = ["--unshare-net"] if policy.network.is_isolated else []
    root = mounts.get("/", [])
    return [*_isolation(root), *network, *words[len(root) :], *_links(paths, policy.home), *ends, "--chdir", "/"]


def _isolation(root: list[str]) -> list[str]:
    argv = ["bwrap", *root, "--unshare-pid", "--unshare-ipc", "--as-pid-1", "--proc", "/proc", "--dev", "/dev"]
    if os.geteuid() == 0:
        argv += ["--cap-drop", "ALL", *(word for name in KEPT_BY_ROOT for word in ("--cap-add", f"CAP_{name}"))]
    return argv


def _mount(path: str, use: Use) -> list[str]:
    if use == "hidden":
        return ["--tmpfs", path] if os.path.isdir(path) else ["--ro-bind", "/dev/null", path]
    if use == "layer" and os.path.isdir(path) and _can_layer(path):
        return ["--overlay-src", path, "--tmp-overlay", path]
    if path.startswith("/dev/"):
        return ["--dev-bind-try", path, path]
    return ["--bind-try" if use == "write" else "--ro-bind-try", path, path]


def _links(paths: Paths, home: str) -> Iterator[str]:
    """Yields the links that lead to what is shown, where their own folders are not."""
    links = {**paths.links, **{link: os.readlink(link) for link in on_the_way(home)[:-1]}}
    for path, target in sorted(links.items()):
        if paths.around(path) == "hidden" and not path.startswith(("/dev/", "/proc/")):
            yield from ("--symlink", target, path)


_layered: dict[int, bool] = {}  # by device


def _can_layer(folder: str) -> bool:
    """Tries it once for each file system, since not every kind can be a lower layer."""
    if (device := os.stat(folder).st_dev) not in _layered:
        argv = [*_isolation(["--ro-bind", "/", "/"]), "--overlay-src", folder, "--tmp-overlay", folder, "/bin/sh"]
        _layered[device] = not subprocess.run(argv, capture_output=True, input=b"", env=_path()).returncode
    return _layered[device]


def _path() -> dict[str, str]:
    return {"PATH": os.environ.get("PATH", os.defpath)}
