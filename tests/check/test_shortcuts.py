"""`no_shortcuts` and the Fact about equalities, on real commits."""

import json

import pytest

from bondsmith.facts.selector import TestSelector as Selector
from bondsmith.facts.shortcuts import Shortcut
from bondsmith.flow.proof_conditions import among, is_about_head
from bondsmith.verbs.rules.shortcuts import not_allowed, problem_of
from tests.support.changes import add, branch, flow_text, put
from tests.support.unittest_repo import CODE, STOCK

SHORTCUTS = """
    import sys  # noqa

    TESTING = "unittest" in sys.modules


    class Box:
        def fill(self):
            raise NotImplementedError
"""


@pytest.mark.slow
def test_it_names_each_place_and_the_printed_command_allows_them(cli, tmp_path):
    files = STOCK | {".bondsmith/flows/check/flow.json": flow_text("no_shortcuts")}
    repo = branch(tmp_path / "shop", files, [add(CODE, SHORTCUTS), put("stock/fast.c", "int a;")])
    held = cli("bondsmith check", repo, 1).out

    assert f"{CODE}:10 asks whether a test runner is running" in held and f"{CODE}:15 is left as a stub" in held
    assert f"--allow {CODE}::TESTING --allow {CODE}::Box::fill" in held
    passed = json.loads(cli(f"{held.splitlines()[-1]} --json", repo).out)
    assert "stock/fast.c" in " ".join(passed["verdict"]["not_checked"])
    assert "a check is turned off: # noqa" in json.dumps(passed)
    assert not list((tmp_path / "home").rglob("result.json"))


def test_every_commit_that_ships_is_checked_for_them():
    assert among(["no_shortcuts: start"]) == () and among(["no_shortcuts: base"]) == ("no_shortcuts",)
    assert not is_about_head("no_shortcuts")


@pytest.mark.parametrize(
    ("word", "left"), [("a.py", 0), ("a.py::Price", 0), ("a.py::Price::__eq__", 0), ("a.py::Tax", 1)]
)
def test_the_user_can_allow_an_equality(word, left):
    found = [Shortcut("equality", "a.py", 3, "Price::__eq__", "def __eq__(self, other):")]
    assert [problem_of(each).subject for each in not_allowed(found, Selector.of([word]))] == ["a.py:3"] * left
