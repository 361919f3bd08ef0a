"""How many times over the proof executes a suite's tests, where 1 of its 40 files gains a test."""

import json
import os

from bondsmith.facts.results import ran
from tests.conftest import TOOLS
from tests.narrowing.both_ways import stored_results
from tests.runners.changes import Shop
from tests.runners.shops import TEMPLATES
from tests.support.measuring import compare, new_user
from tests.support.repos import commit, git, make_repo, write

FILES, TESTS = 40, 5
MODULES = [f"part{letter}{other}" for letter in "abcde" for other in "abcdefgh"]
WORKER = """
case $BONDSMITH_STEP in
  red | green) cp -R "FOLDER/$BONDSMITH_TASK/$BONDSMITH_STEP/." . && git commit -qam "$BONDSMITH_STEP" ;;
  review) echo '{"findings": []}' > "$BONDSMITH_DOCS/review-$BONDSMITH_WORKER.json" ;;
esac
"""


def suite(template):
    files = dict(template.files)
    for module in MODULES:
        shop = Shop(template, module)
        code, tests = shop.text(template.new_code), shop.text(template.new_tests)
        files[code] = shop.text(template.package + template.function, name="triple", value="amount * 3")
        written = (shop.test(f"{module}_{'x' * (number + 1)}", "triple", number, 3 * number) for number in range(TESTS))
        files[tests] = files.get(tests, "") + shop.text(template.header) + "".join(written)
    if template.declares:
        files[template.declares[0]] = "".join(Shop(template, each).text(template.declares[1]) for each in MODULES)
    return files


def change(template, files, module):
    """Returns the file with a new test, and the file with the function that it needs."""
    shop = Shop(template, module)
    code, tests = shop.text(template.new_code), shop.text(template.new_tests)
    red = {tests: files[tests] + shop.test("discounts", "discount", 50, 40)}
    return red, {code: (files | red)[code] + shop.text(template.function, name="discount", value="amount - 10")}


def suites_run(user):
    return sum(len(ran(result.tests)) for result in stored_results(user.home)) / (FILES * TESTS)


def by_check(name):
    with new_user("true") as user:
        user.env |= os.environ | {"BONDSMITH_HOME": str(user.home)}
        (user.folder / "node_modules").symlink_to(TOOLS / "node_modules")
        files = suite(TEMPLATES[name])
        repo = make_repo(user.folder / "shop", files)
        git(repo, "switch", "-qc", "change")
        red, green = change(TEMPLATES[name], files, MODULES[FILES // 2])
        commit(repo, red | green)
        user.run("check", "--base=main", cwd=repo)
        compare(f"suites executed by `check` on {name}", suites_run(user), 1.3)


def by_tasks(count):
    """Each Task follows the one before."""
    with new_user("true") as user:
        user.worker(WORKER.replace("FOLDER", str(user.folder)))
        files, tasks = suite(TEMPLATES["pytest"]), []
        for number in range(count):
            for step, edit in zip(("red", "green"), change(TEMPLATES["pytest"], files, MODULES[number]), strict=True):
                write(user.folder / f"t{number}" / step, edit)
            tasks.append({"id": f"t{number}", "goal": "Add a discount.", "needs": [each["id"] for each in tasks[-1:]]})
        write(user.folder, {"tasks.json": json.dumps({"tasks": tasks})})
        repo = make_repo(user.folder / "shop", files)
        user.run("init", "sale", "--flow", "quick", "--repo", repo, "--doc", "tasks.json")
        user.run("implement", "sale")
        return suites_run(user)


def main():
    for name in TEMPLATES:
        by_check(name)
    first, three = by_tasks(1), by_tasks(3)
    compare("suites executed by a first Task of `quick`", first, 2.5)
    compare("suites executed by each later Task", (three - first) / 2, 1.5)


if __name__ == "__main__":
    main()
