"""What a supervisor burns while 40 Workers say nothing."""

import time
from contextlib import suppress

import psutil

from tests.support.measuring import compare, make_features, new_user, supervisor_of
from tests.support.runs import WORK, until

WORKERS, SECONDS = 40, 20


def cpu_seconds(processes):
    return sum(times.user + times.system for times in (process.cpu_times() for process in processes))


def sleepers(supervisor):
    with suppress(psutil.NoSuchProcess):  # one of those that prepare the Workers has just ended
        return sum(each.name() == "sleep" for each in supervisor.children(recursive=True))
    return None


def main():
    with new_user("exec sleep 600", f"worker_slots = {WORKERS}") as user:
        user.run("start", *make_features(user, WORKERS, [WORK]))
        supervisor = supervisor_of(user)
        until(lambda: sleepers(supervisor) == WORKERS, every=1)
        time.sleep(1)  # for the last of them to be recorded as started
        processes = [supervisor, *supervisor.children(recursive=True)]
        before = cpu_seconds(processes)
        time.sleep(SECONDS)
        used = cpu_seconds(processes) - before
    compare(f"% of a core over {SECONDS} s, for the supervisor and all that it started", 100 * used / SECONDS, 1)


if __name__ == "__main__":
    main()
