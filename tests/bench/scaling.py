"""1,000 Features beside 100, and 500 Tasks beside 50. Each has a Worker that commits a file, and a trivial Gate."""

from tests.support.measuring import compare, make_features, new_user, run_all
from tests.support.runs import COMMIT, INTEGRATE, WORK, make_tasks


def features(count):
    with new_user(COMMIT) as user:
        return run_all(user, make_features(user, count, [WORK], repos=10))


def tasks(count):
    with new_user(COMMIT) as user:
        graph = make_tasks(user.folder, [{"id": f"t{number}"} for number in range(count)])
        return run_all(user, make_features(user, 1, [WORK, INTEGRATE], "--doc", graph, each="task"))


def main():
    for what, run, count in (("Features", features, 100), ("Tasks", tasks, 50)):
        few, many = run(count), run(10 * count)
        print(f"{count:,} {what}: {few}\n{10 * count:,} {what}: {many}")
        compare(f"time for ten times the {what}", many.seconds / few.seconds, 12)
        compare(f"memory for ten times the {what}", many.megabytes / few.megabytes, 12)


if __name__ == "__main__":
    main()
