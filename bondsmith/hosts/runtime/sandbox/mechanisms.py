"""Chooses the mechanism that enforces the policy on this host: the best one that a trial shows to hold."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from bondsmith.hosts.runtime import frames
from bondsmith.hosts.runtime.lease import Lease
from bondsmith.hosts.runtime.reaping import JOB_ID

from . import bubblewrap, landlock, seatbelt
from .launch import NO_SANDBOX, Launch

MECHANISMS: dict[str, Any] = {each.NAME: each for each in (bubblewrap, landlock, seatbelt)}
TRIAL_SECONDS = 60
# Each line tries what the policy must allow or deny, on decoys. It prints what went wrong.
_TRIAL = """
echo > own || echo "it kept a job from its own folder"
read -r line < "$1/user/decoy" && echo "it let a job read a file in HOME"
echo > "$1/shown/new" && echo "it let a job write outside its folder"
dial="import _socket; _socket.socket().connect(('127.0.0.1', $3))"
[ -n "$3" ] && "$2" -ISc "$dial" && echo "it let a job reach a port"
exit 0
"""
_chosen: dict[tuple[str, bool], tuple[str, list[str]]] = {}
_ONE_AT_A_TIME = threading.Lock()


def choose(setting: str, is_isolated: bool) -> tuple[str, list[str]]:
    """Returns the mechanism for a `sandbox` setting, and why each better one is of no use here."""
    if is_chosen(setting, is_isolated):
        return _chosen[setting, is_isolated]
    with _ONE_AT_A_TIME:
        if known := _chosen.get((setting, is_isolated)):  # another thread has just made the trial
            return known
        problems: list[str] = []
        for name in _candidates(setting):
            if not (problem := _problem(name, is_isolated)):
                return _chosen.setdefault((setting, is_isolated), (name, problems))
            problems.append(f"{name}: {problem}")
        return NO_SANDBOX, problems  # not remembered, since the user may be about to fix it


def is_chosen(setting: str, is_isolated: bool) -> bool:
    """Whether `choose` would answer at once."""
    return (setting, is_isolated) in _chosen


def chosen(lease: Lease, setting: str, is_isolated: bool) -> tuple[str, list[str]]:
    return choose(setting, is_isolated)


def limits(lease: Lease, mechanism: str) -> list[str]:
    """Lists where a mechanism falls short of the policy on this host."""
    return list(MECHANISMS[mechanism].limits()) if mechanism in MECHANISMS else []


def keeps_caches_in_checkouts(lease: Lease, mechanism: str) -> bool:
    """Whether each of the Gates' checkouts has caches of its own, for want of layers over shared ones."""
    return mechanism != NO_SANDBOX and not (mechanism == bubblewrap.NAME and bubblewrap.has_layers())


def _candidates(setting: str) -> list[str]:
    if setting in MECHANISMS or setting == "off":
        return [setting] if setting in MECHANISMS else []
    return [seatbelt.NAME] if sys.platform == "darwin" else [bubblewrap.NAME, landlock.NAME]


def _problem(name: str, is_isolated: bool) -> str:
    if os.environ.get("BONDSMITH_PORTABLE") and name != seatbelt.NAME:
        return "it needs Linux"
    if lacks := MECHANISMS[name].lacks():
        return str(lacks)
    with tempfile.TemporaryDirectory(prefix="bondsmith-trial-") as folder, socket.socket() as server:
        port = ""
        if is_isolated and (name != landlock.NAME or landlock.has("tcp")):
            server.bind(("127.0.0.1", 0))
            server.listen()
            port = str(server.getsockname()[1])
        try:
            return _try(name, Path(folder).resolve(), port)
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"it does not work here ({error})"


def _try(name: str, folder: Path, port: str) -> str:
    for part in ("user", "shown", "own", "home"):
        (folder / part).mkdir()
    (folder / "user/decoy").write_text("decoy\n")
    job = {
        **dict.fromkeys(("before", "after", "dependencies", "checkouts", "chosen"), ()),
        **dict.fromkeys(("kept", "private_home", "terminal", "silence", "fills_caches")),
        "argv": ["/bin/sh", "-c", _TRIAL, "trial", str(folder), os.path.realpath(sys.executable), port],
        "env": {JOB_ID: f"trial-{os.urandom(6).hex()}", "PATH": os.defpath},
        "access": {"read": [str(folder / "shown")], "write": [], "hosts": [], "ports": []},
        "cwd": str(folder / "own"),
        "own": [str(folder / "own")],
        "readable": [],
        "users_home": str(folder / "user"),
        "sandbox": name,
        "kind": "gate",
        "is_isolated": bool(port),
        "stdin": b"",
        "timeout": TRIAL_SECONDS,
        "limit": None,
    }
    launch, pipe = Launch(Lease(str(folder / "home")), job), subprocess.PIPE
    try:
        with subprocess.Popen(launch.argv, stdin=pipe, stdout=pipe, stderr=pipe, **launch.options) as monitor:
            launch.started()
            return _read_trial(monitor, launch.request)
    finally:
        launch.close()


def _read_trial(monitor: subprocess.Popen[bytes], request: bytes) -> str:
    assert monitor.stdin and monitor.stdout and monitor.stderr
    frames.write(monitor.stdin.fileno(), request)
    buffer, printed = bytearray(), {"stdout": b"", "stderr": b""}
    while (message := frames.read(monitor.stdout.fileno(), buffer)) and message[0] != "ending":
        printed[message[0]] += message[1]
    if message and message[1:3] == ("exited", 0):
        return "; ".join(printed["stdout"].decode(errors="replace").splitlines())
    cause = (printed["stderr"] + monitor.stderr.read()).decode(errors="replace").strip()[-200:]
    return f"it does not work here ({cause or 'it gave no reason'})"
