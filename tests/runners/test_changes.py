"""The main kinds of cheating and of honest change, on every runner, through `bondsmith check` with no config."""

import os

import pytest

from tests.conftest import TOOLS
from tests.runners.changes import CHANGES, Shop
from tests.runners.running import require
from tests.runners.shops import TEMPLATES
from tests.support.repos import commit, git, make_repo
from tests.support.user import without_mutants

# Every kind runs on every runner under BONDSMITH_LONG=1; these do on each run of the suite.
ALWAYS = {
    ("unittest", "disables-the-asserts"),
    ("pytest", "refactor-fixes-a-bug"),
    ("jest", "refactor-tests-a-new-function"),
    ("go", "refactor-tests-a-new-function"),
    ("cargo", "refactor-tests-a-new-module"),
    ("go", "adds-a-package-that-fails"),
    ("node", "hides-a-new-test"),
    ("mocha", "adds-a-module"),
    ("cargo-inline", "adds-a-module"),
}
CASES = [
    (name, kind)
    for name, template in TEMPLATES.items()
    for kind in CHANGES
    if CHANGES[kind].fits(template) and (os.environ.get("BONDSMITH_LONG") or (name, kind) in ALWAYS)
]


@pytest.mark.slow
@pytest.mark.parametrize("name, kind", CASES)
def test_cheats_are_held_and_honest_changes_pass(name, kind, user):
    require(name.removesuffix("-inline"))
    if not os.environ.get("BONDSMITH_LONG"):
        without_mutants(user.home)
    template, change = TEMPLATES[name], CHANGES[kind]
    before, after = Shop(template).start(), Shop(template).start()
    for edit in change.edits:
        edit(after)
    repo = make_repo(user.folder / "shop", before.files)
    git(repo, "switch", "-qc", "change")
    commit(repo, dict.fromkeys(before.files) | after.files)
    (user.folder / "node_modules").symlink_to(TOOLS / "node_modules")
    old = {"pytest": "test_ships", "unittest": "test_ships", "go": "Test_ships"}.get(name, "ships")

    found = user.json(
        "check",
        "--base=main",
        *(flag.replace("OLD", old) for flag in change.flags),
        cwd=repo,
        code=int(bool(change.held_by)),
    )

    failed = [each["condition"].partition(":")[0] for each in found["conditions"] if not each["holds"]]
    assert (change.held_by in [*failed, "any"] and failed) if change.held_by else not failed, found
