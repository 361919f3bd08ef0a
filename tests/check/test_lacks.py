"""A baseline that fails or skips for want of something of the user's could not be checked, and the fix works."""

import json
import re

import pytest

from tests.support.changes import branch, checked, edited, failing, put, swap
from tests.support.repos import git, make_repo, write
from tests.support.runs import init, make_flow
from tests.support.unittest_repo import CONFIG, RIGHT, STOCK, TEST, TESTS, method

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_mutants")]
ENV = {"SHOP_KEY": "decoy-decoy-123"}
SHOP = STOCK | {CONFIG: None, "test.sh": None}
PAID = method("test_paid", "pass", head="@unittest.skipUnless(__import__('os').getenv('SHOP_KEY'), 'not here')")
LOCAL = method("test_local", "(HERE.parent / 'prices.log').read_text()")
OLD = method("test_old", "pass", head="@unittest.skipIf(True, 'another platform')")


def offered(outcome):
    """The configs that a verdict offers. Every condition must say the same, and offer to allow nothing."""
    assert outcome.exit_code == 4 and not any(each.allow for each in outcome.verdicts)
    (evidence,) = {each.evidence for each in failing(outcome).values()}
    return configs_in(evidence)


def configs_in(evidence):
    return re.findall(r"config\.toml:\n(.*?)(?:\n\n|\Z)", evidence, re.S)


def test_the_lines_that_supply_a_variable_and_a_file_work_and_an_ordinary_skip_stops_nothing(tmp_path):
    repo = branch(tmp_path / "shop", edited(SHOP, [PAID, LOCAL, OLD]), [TEST, RIGHT])
    write(repo, {"prices.log": "1", "unused.log": ""})
    write(repo, {CONFIG: offered(checked(repo, ENV))[0]})
    assert checked(repo, ENV).exit_code == 0


def test_one_line_accepts_the_skip_and_the_verdict_shows_it(tmp_path):
    repo = branch(tmp_path / "shop", edited(SHOP, [PAID]), [TEST, RIGHT])
    write(repo, {CONFIG: offered(checked(repo, ENV, allowed=("test_paid",)))[1]})
    accepted = checked(repo, ENV)
    assert accepted.exit_code == 0
    assert "Shelf::test_paid without SHOP_KEY" in json.dumps(accepted.outcome["not_checked"])

    git(repo, "add", CONFIG)
    git(repo, "commit", "-qm", "The change accepts it itself")
    assert checked(repo, ENV).exit_code == 4


def test_a_feature_spends_no_attempt_on_it_and_goes_on_once_the_lines_are_there(user):
    repo = make_repo(user.folder / "shop", {path: text for path, text in edited(SHOP, [PAID]).items() if text})
    user.env |= ENV
    user.worker("exit 1")
    work = {"name": "work", "worker": {"prompt": "prompt.md"}, "post": ["committed"]}
    flow = make_flow(user.folder / "own", [{"name": "baseline", "post": ["gate_pool_pass"]}, work])
    user.run(*init("boxes", flow, [repo]))
    user.run("run", "go", "boxes", code=None)

    def started():
        return [each["type"] for each in user.events("boxes") if each["type"].startswith("worker")]

    assert not started()
    (held,) = [step for step in user.json("status", "boxes")["steps"] if step["state"] == "held"]
    write(repo, {CONFIG: configs_in(held["conditions"][0]["evidence"])[0]})
    user.run("resume", "boxes", "--reload", code=None)
    assert started()


def test_a_package_that_the_change_drops_and_the_old_tests_need_is_named(tmp_path):
    needing = STOCK | {"requirements-dev.txt": "left-pad>=1\n", TESTS: "import left_pad\n" + edited(STOCK, [])[TESTS]}
    dropped = [put("requirements-dev.txt", ""), swap(TESTS, "import left_pad\n", "")]
    outcome = checked(branch(tmp_path / "shop", needing, dropped))
    assert offered(outcome) == []
    assert all("pip install left_pad" in each.evidence for each in failing(outcome).values())
