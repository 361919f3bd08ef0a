"""200 Features in 10 repos, with 40 Worker slots, Workers of 6 s and one trivial Gate each."""

from tests.support.measuring import compare, make_features, new_user, run_all
from tests.support.runs import COMMIT, WORK

FEATURES, REPOS, SLOTS, WORKER_SECONDS = 200, 10, 40, 6


def main():
    with new_user(f"sleep {WORKER_SECONDS}\n{COMMIT}", f"worker_slots = {SLOTS}") as user:
        figures = run_all(user, make_features(user, FEATURES, [WORK], repos=REPOS))
    ideal = FEATURES / SLOTS * WORKER_SECONDS
    print(f"{FEATURES} Features: {figures}")
    compare(f"time, beside the ideal {ideal:.0f} s", figures.seconds / ideal, 1.25)
    compare("the supervisor's memory in MB", figures.megabytes, 150)


if __name__ == "__main__":
    main()
