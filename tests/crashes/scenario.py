"""A run that can be broken, and all that must be true of it afterwards."""

import json
import os
from collections import Counter
from contextlib import suppress

import psutil

from bondsmith.home.paths import Home, running_supervisor
from bondsmith.views import status
from tests.support.forked import fork, run_forked
from tests.support.programs import program
from tests.support.repos import git
from tests.support.runs import COMMIT, INTEGRATE, WORK, init, make_flow, make_repos, make_tasks, until
from tests.support.user import User, may_write

LONG = bool(os.environ.get("BONDSMITH_LONG"))
NAME = "night"
# Each Worker and Gate leaves a process behind, in a session of its own. That of a Worker holds its Step's lock, so a
# later attempt finds out if anything of an earlier one is still there.
DETACHED = "setsid sleep 1000 >/dev/null 2>&1 </dev/null &"
WORKER = f"""
    exec 9>"$SCENARIO/lock.$BONDSMITH_TASK.$BONDSMITH_STEP"
    flock -n 9 || echo "$BONDSMITH_TASK $BONDSMITH_STEP" >>"$SCENARIO/overlaps"
    echo "$BONDSMITH_TASK $BONDSMITH_STEP" >>"$SCENARIO/launches"
    {DETACHED}
    if [ "$BONDSMITH_TASK" = last ]; then touch "$SCENARIO/at-last"; flock "$SCENARIO/pause.lock" true; fi
    {COMMIT}
"""
GATE = {".bondsmith/config.toml": f'[gates.lint]\nrun = "{DETACHED} test -s README"\n'}


class Scenario(User):
    """The Worker of a Task named `last` waits for the lock on `pause.lock`."""

    def __init__(self, folder, tasks, repos=1, steps=(WORK, INTEGRATE), settings="", files=GATE):
        super().__init__(folder)
        program("flock"), program("setsid")
        self.env["SCENARIO"] = str(folder)
        self.worker(WORKER, may_write(folder) + settings)
        flow = make_flow(folder / "flow", list(steps), each="task")
        run_forked(self, init(NAME, flow, make_repos(folder, repos, files), "--doc", make_tasks(folder, tasks)))

    def serve(self, first=None):
        """Starts a supervisor, and returns its process once it listens or has died."""
        supervisor = fork(self, ("supervisor", "run"), first=first)
        until(lambda: running_supervisor(Home(self.home)) or not supervisor.is_alive())
        return supervisor

    def status(self):
        return status.status(Home(self.home), NAME)

    def stored(self):
        return json.loads((self.home / "features" / NAME / "state.json").read_bytes())

    def next_command(self):
        """The command that takes the run further."""
        return ("go" if self.stored()["summary"]["state"] in ("ready", "done") else "resume", NAME)

    def lines(self, name):
        return (self.folder / name).read_text().splitlines() if (self.folder / name).exists() else []

    def trees(self):
        return {
            each["name"]: git(each["git"], "rev-parse", f"{each['branch']}^{{tree}}") for each in self.status()["repos"]
        }

    def jobs(self):
        """The live processes that a Worker or a Gate started."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                env = process.environ()
                if env.get("SCENARIO") == str(self.folder) and {"BONDSMITH_STEP", "BONDSMITH_SLOT"} & env.keys():
                    found.append(process)
        return found

    def check_log(self):
        """No gap and no double, and no Step advances twice."""
        events = self.events(NAME)
        assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
        advances = Counter((each["task"], each["step"]) for each in events if each["type"] == "step_advanced")
        assert set(advances.values()) <= {1}
        return advances

    def assert_same_as(self, trees, advances):
        """It ended as a run did in which nothing went wrong."""
        status = self.status()
        assert (status["state"], self.trees(), self.check_log()) == ("done", trees, advances)
        assert self.lines("overlaps") == self.jobs() == []
        for repo in status["repos"]:
            assert git(repo["git"], "rev-parse", repo["branch"]) == repo["head"]
            git(repo["git"], "fsck", "--no-dangling")

    def run_to_end(self):
        """Runs to the end, and returns what `assert_same_as` compares with."""
        supervisor = self.serve()
        run_forked(self, self.next_command(), ("supervisor", "stop"))
        supervisor.join()
        return self.trees(), self.check_log()


def kill(supervisor):
    """Returns the processes that it had. It is stopped first, so that it can start no more."""
    process = psutil.Process(supervisor.pid)
    process.suspend()
    descendants = process.children(recursive=True)
    process.kill()
    supervisor.join()
    return descendants


def living(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found
