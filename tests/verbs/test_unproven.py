"""Which lines an Outcome shows as not proven, and where they are in a later commit."""

import pytest

from bondsmith.proof import markdown
from bondsmith.verbs.details import Unproven
from bondsmith.verbs.outcome import MAX_UNPROVEN, outcome_of, outcome_of_tasks
from bondsmith.verbs.unproven import followed
from bondsmith.verbs.verdict import Verdict
from bondsmith.views.outcome_text import Layout

NOT_RUN = Unproven("not_run", "a.py", 2, 4, "no test runs these lines", "shop")
TODO = Unproven("todo", "a.py", 1, 1, "a TODO", "shop")


def judged(*lines, condition="verb", commit="one", holds=True):
    return Verdict(condition=condition, holds=holds, required="", found="", unproven=lines).at(commit)


def places(outcome):
    return [each["place"] for each in outcome["unproven"]]


@pytest.mark.parametrize("holds", [True, False])
def test_they_are_shown_once_and_change_no_verdict(holds):
    outcome = outcome_of([judged(TODO, NOT_RUN, holds=holds), judged(TODO)])
    assert outcome | {"unproven": [], "unproven_count": 0} == outcome_of([judged(holds=holds), judged()])
    lines = list(Layout(80, 1, 1, 5).last_lines(outcome))
    assert lines[2:] == ["  a.py:2-4: no test runs these lines", "  a.py:1: a TODO"]


def test_a_long_list_is_cut_and_says_by_how_much():
    outcome = outcome_of([judged(*(Unproven("todo", "a.py", line, line, "a TODO") for line in range(500)))])
    assert len(outcome["unproven"]) == MAX_UNPROVEN
    assert list(Layout(80, 1, 1, 5).last_lines(outcome))[-1] == "  and 495 more"
    assert next(markdown.last_blocks(outcome)).endswith(f"- and {500 - markdown.MAX_NAMES} more")


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        ([[judged(NOT_RUN), judged(TODO, condition="verb: start", commit="two")]], ["a.py:2-4 in one", "a.py:1"]),
        ([[judged(NOT_RUN), judged(TODO, condition="verb: start"), judged(commit="two")]], []),
        ([[judged(NOT_RUN), judged(condition="other", commit="two")]], ["a.py:2-4 in one"]),
        ([[judged(NOT_RUN)], [judged(commit="two")]], ["a.py:2-4 in one"]),
        (
            [[judged(TODO, Unproven("todo", "a.py", 1, 1, "a TODO", "web"), commit="two")]],
            ["shop/a.py:1", "web/a.py:1"],
        ),
    ],
)
def test_a_later_verdict_on_the_same_task_takes_their_place(tasks, expected):
    assert places(outcome_of_tasks(tasks, ["two"])) == expected


@pytest.mark.parametrize(
    ("new", "spans"),
    [
        ("a b c d e", [(2, 4)]),
        ("x y a b c d e", [(4, 6)]),
        ("b c d", [(1, 3)]),
        ("a b x c d e", [(2, 2), (4, 5)]),
        ("a x c d e", [(3, 4)]),
        ("a e", []),
    ],
)
def test_they_follow_their_lines_into_a_later_commit(new, spans):
    (lines,) = judged(NOT_RUN).unproven
    moved = list(followed(lines, b"a\nb\nc\nd\ne", new.replace(" ", "\n").encode(), "two"))
    assert [(each.line, each.last_line) for each in moved] == spans
    assert all((each.commit, each.what) == ("two", f"{NOT_RUN.what}, as of one") for each in moved)


def test_quoted_code_stays_in_one_piece_in_markdown():
    assert markdown.text("if `n < 0` is `<b> @all`, ` x") == "if `n < 0` is `<b> @all`, `` ` `` x"
