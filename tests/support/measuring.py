"""Times runs of the installed `bondsmith`, for the benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import psutil

from bondsmith.home.paths import Home, running_supervisor
from bondsmith.home.sealed import seal_key
from bondsmith.views import status
from tests.support.forked import run_forked
from tests.support.runs import init, make_flow, make_repos, until
from tests.support.user import User


@dataclass(frozen=True)
class Figures:
    seconds: float  # from typing `start` to the last event
    megabytes: float  # the supervisor's resident memory at its highest
    own_cpu: float  # the supervisor's seconds
    all_cpu: float  # with all that it started

    def __str__(self):
        cpu = f"CPU {self.all_cpu:.1f} s, of which {self.own_cpu:.1f} s in the supervisor"
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB; {cpu}"


@contextmanager
def new_user(worker, settings=""):
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder).resolve())
        user.env |= {"PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])}
        user.env |= {"GIT_CONFIG_GLOBAL": os.devnull}
        user.env.pop("PYTHONDONTWRITEBYTECODE", None)  # the peer, like any installed package, has its bytecode
        user.worker(worker, settings)
        try:
            yield user
        finally:
            user.leave()


def peer_programs(name, *packages):
    """Installs another project in a venv of its own, once. Returns the folder of its programs."""
    venv = (Path(__file__).parents[2] / ".tools").resolve() / name
    if not (venv / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "-q", *packages], check=True)
        (venv / "installed").touch()
    return venv / "bin"


def make_features(user, count, steps, *more, repos=1, **phase):
    """Their names. They are spread evenly over the repos."""
    flow, origins = make_flow(user.folder / "flow", steps, **phase), make_repos(user.folder, repos)
    names = [f"f{number}" for number in range(count)]
    run_forked(user, *(init(name, flow, [origins[n % repos]], *more) for n, name in enumerate(names)))
    return names


def supervisor_of(user):
    return psutil.Process(until(lambda: running_supervisor(Home(user.home)))["pid"])


def run_all(user, names):
    """Starts the Features, with no supervisor running, and waits until all are done."""
    home, began, peak = Home(user.home), time.time(), 0
    user.run("start", *names)
    supervisor, key = supervisor_of(user), seal_key(home)
    for name in names:
        while True:
            peak = max(peak, supervisor.memory_info().rss)
            if (view := status.feature_summary(home, name, key))["state"] != "running":
                break
            time.sleep(0.1)
        assert view["state"] == "done", user.run("status", name).stdout
    cpu, ended = supervisor.cpu_times(), max(moment(user.events(name)[-1]) for name in names)
    own = cpu.user + cpu.system
    return Figures(ended - began, peak / 1e6, own, own + cpu.children_user + cpu.children_system)


def moment(event):
    return datetime.fromisoformat(event["time"]).timestamp()


def compare(what, found, target):
    print(f"{what}: {found:.2f} (target: at most {target:.3g}){'' if found <= target else '  MISSED'}", flush=True)
