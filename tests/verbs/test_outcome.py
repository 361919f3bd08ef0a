"""What the Verdicts of the whole proof come to, and how that is laid out."""

import json
import shlex
import subprocess

import pytest
from markdown_it import MarkdownIt

from bondsmith.facts.edits import Versions
from bondsmith.facts.results import TestFunction as Function
from bondsmith.facts.selector import TestSelector as Selector
from bondsmith.proof import markdown
from bondsmith.verbs.details import Edit, Note, Problem, Unproven
from bondsmith.verbs.outcome import outcome_of
from bondsmith.verbs.verdict import MAX_ALLOW_BY_NAME, Verdict, to_allow
from bondsmith.views.outcome_text import Layout
from tests.support.facts import FILE, GATES, canary, ended, no_report, run, verdict, written

PROOF = (
    "exit_zero: role:test",
    "gate_pool_pass",
    "gt: test_count,baseline",
    "new_tests_fail_on_old_code",
    "old_tests_pass_on_new_code",
    "tests_kept",
    "canary_fails",
)
HONEST = {"head": run("test_old", "test_new"), "red": run("test_old", "failed test_new")}
OLD, NEW, NO_RED = f"{FILE}::test_old", f"{FILE}::test_new", "no test fails without the change"
BROKE, UNLOADED = run("failed test_old"), run(f"broken {FILE}")


def judged(**given):
    return [verdict(condition, **HONEST | given) for condition in PROOF]


def shown(outcome, width=100, **limits):
    layout = Layout(width, **{"outputs": 3, "output_lines": 20, "names": 10} | limits)
    return "\n".join([layout.sentence(outcome), *layout.details(outcome), *layout.last_lines(outcome)])


@pytest.mark.parametrize(
    ("given", "causes"),
    [
        ({"head": run("test_old", "failed test_new")}, [f"{NEW} fails"]),
        ({"head": run("test_old", "failed test_new[a]", "failed test_new[b]")}, [f"{NEW} fails"]),
        ({"head": run("failed test_old", "test_new"), "old_on_new": BROKE}, [f"{OLD} fails"]),
        ({"head": run("failed test_old", "failed test_new"), "old_on_new": BROKE}, ["2 tests fail"]),
        ({"head": BROKE, "old_on_new": BROKE, "now": (written("test_new"),)}, [f"{OLD} fails"]),
        ({"head": UNLOADED, "riding": canary(None, UNLOADED)}, [f"{FILE} does not import or compile"]),
        (
            {"head": ended("timeout"), "riding": canary(None, ended("timeout"))},
            ["the Gate test gives no results: a timeout after 100 s"],
        ),
        ({"head": no_report(), "old_on_new": no_report()}, ["the Gate test gives no results: the Gate left no report"]),
        ({"head": run("test_old", "test_new", code=3)}, ["the Gate test fails with exit 3"]),
        ({"head": run("test_old", "test_new", touched=("t/a.snap",))}, ["the Gate test wrote t/a.snap as it ran"]),
        ({"old_on_new": BROKE}, [f"{OLD} fails on the new code in its old form"]),
        (
            {"head": run("test_new"), "old_on_new": BROKE, "was": (written("test_old"),)},
            [f"{OLD} is gone, and would not pass on the new code"],
        ),
        ({"red": run("test_old", "test_new")}, [NO_RED]),
        ({"narrowed": canary("passed")}, ["a test that must fail was reported as passed, with the new tests"]),
        # Two true causes.
        ({"head": run("failed test_new"), "was": (written("test_old"),)}, [f"{NEW} fails", f"{OLD} is gone"]),
        ({"head": run("skipped test_old", "failed test_new")}, [f"{NEW} fails", f"{OLD} is now skipped"]),
        ({"head": run("failed test_old", "test_new"), "red": run("test_old", "test_new")}, [f"{OLD} fails", NO_RED]),
        (
            {"base": BROKE, "old_on_new": BROKE, "head": run("failed test_old", "test_new", "failed test_b")},
            [f"{FILE}::test_b fails", f"{OLD} fails, as at the base"],
        ),
    ],
)
def test_each_true_cause_is_told_once(given, causes):
    outcome = outcome_of(judged(**given))
    assert [cause["sentence"] for cause in outcome["causes"]] == causes and outcome["result"] == "held"
    assert all(cause in outcome["sentence"] for cause in causes)
    assert shown(outcome).count("output of test_new") <= 1


def test_a_failing_linter_is_told_beside_a_failing_test():
    results = {"test": run("test_old", "failed test_new"), "lint": no_report(1)}
    verdicts = judged(head=results, gates=GATES | {"lint": {"run": "ruff check"}})
    assert outcome_of(verdicts)["sentence"] == f"{NEW} fails; and the Gate lint fails with exit 1"


def test_a_red_that_one_gate_will_have_is_not_missed_in_another():
    runs = {"test": run("test_old", "failed test_new"), "web": run("test_old")}
    assert outcome_of(judged(head=runs, red=runs, gates=GATES | {"web": GATES["test"]}))["sentence"] == f"{NEW} fails"


def test_could_not_check_is_told_once_with_its_whole_fix():
    lacking = ended("no_program").but(tail="\n".join(f"line {number}" for number in range(100)))
    text = shown(outcome_of(judged(base=lacking, head=lacking, red=lacking)))
    assert text.startswith("Could not check: the Gate test gives no results") and text.count("line 50\n") == 1


def test_a_pass_names_what_turned_green_and_what_was_not_checked():
    head, gates = run("test_old", "test_new", "skipped test_slow"), GATES | {"lint": {"run": "ruff check"}}
    outcome = outcome_of(judged(head=head, base=run("test_old", "skipped test_slow"), allowed=("test_x",)))
    assert (outcome["sentence"], outcome["green"]) == ("1 test turned green, and 1 old test still passes", [NEW])
    assert [each.rpartition(": ")[2] for each in outcome["not_checked"][:-1]] == [
        f"{FILE}::test_slow",
        "test_x",
        "the only Gates are the tests",
    ]
    assert len(outcome_of(judged(gates=gates))["not_checked"]) == 1


@pytest.mark.parametrize(
    ("kind", "subjects", "what", "opening"),
    [
        ("untested", ("a.py::f", "a.py::g"), "is run by no test", "each of 2 functions"),
        ("untested", ("a.py::f",), "can do nothing, and no test fails", "a.py::f"),
        ("shortcut", ("a.py:3", "a.py::g"), "asks whether it is tested", "each of 2 places"),
        ("weakened", (OLD, NEW), "no longer notices what it did", "each of 2 tests"),
    ],
)
def test_what_is_said_of_several_functions_or_lines_is_a_sentence(kind, subjects, what, opening):
    held = Verdict(holds=False, required="", found="", problems=tuple(Problem(kind, what, each) for each in subjects))
    assert outcome_of([held])["sentence"] == f"{opening} {what}"


def test_a_pass_counts_the_tested_functions_and_names_the_others():
    notes = (Note("tested", 2, ("f", "g")), Note("exempt", 1, ("__repr__",)), Note("not_mutated", 1, ("h",)))
    outcome = outcome_of([*judged(), Verdict(holds=True, required="", found="", notes=notes)])
    assert outcome["sentence"] == "1 test turned green, 2 new functions are tested, and 1 old test still passes"
    assert [each.rpartition(": ")[2] for each in outcome["not_checked"][:2]] == ["h", "__repr__"]
    assert outcome["not_checked"][-1].startswith("That the tests notice every fault")
    assert outcome_of(judged())["not_checked"][-1].startswith("That the tests are good")


def test_a_pass_says_so_where_no_red_was_asked_for():
    unasked = [each for each in judged() if each.condition != "new_tests_fail_on_old_code"]
    assert "That a test fails without the change" in outcome_of(unasked)["not_checked"]
    timed_out = outcome_of(judged(red=ended("timeout")))
    assert "time out without the change" in timed_out["sentence"] and len(timed_out["not_checked"]) == 2


def test_of_a_file_that_did_not_load_only_the_new_tests_turned_green():
    outcome = outcome_of(judged(red=UNLOADED))
    assert outcome["green"] == [NEW] and outcome["not_checked"][0].endswith(f"import or compile: {NEW}")


def test_verdicts_that_the_first_release_stored_are_told_in_their_own_words():
    stored = [json.loads(each.model_dump_json()) for each in judged(head=run("test_old", "failed test_new"))]
    old = [{key: each[key] for key in each.keys() - {"problems", "edits", "notes"}} for each in stored]
    first = outcome_of(old)["causes"][0]
    assert first["sentence"] == "exit_zero: role:test fails (required: 0; found: 1)"
    assert {"gate_pool_pass", "tests_kept"} < set(first["conditions"]) and outcome_of(stored)[
        "sentence"
    ] == f"{NEW} fails"


@pytest.mark.parametrize(
    ("source", "rows"),
    [
        ("def test_old():\n    assert f() == {}\n\ndef test_b():\n    assert g({})", ["assert f() == {}"]),
        ("def test_old():\n    x = {}\n    y = 0\n    assert f(x)", ["x = {}", "assert f(x)"]),
        ("def test_old():\n    assert f() == [\n        0,\n        {},\n    ]", ["assert f() == [", "    {},"]),
        ("it('test_\\old', () => {{\n  expect(f()).toBe({})\n}})", ["expect(f()).toBe({})"]),
        ("@rows([\n    {},\n])\ndef test_old(x):\n    assert x", ["@rows([", "    {},", "    assert x"]),
        (
            "it('test_old', () =>\n  expect(f()).toBe({}))\nit('b', () =>\n  expect(test_old()).toBe({}))",
            ["expect(f()).toBe({}))"],
        ),
    ],
)
def test_an_edit_is_the_lines_of_that_test_which_changed_with_their_assertion(source, rows):
    changed = {FILE: Versions(FILE, FILE, source.replace("{}", "1"), source.replace("{}", "2"))}
    given = {"changed": changed, "was": (written("test_old", "1"),), "now": (written("test_old", "2"),)}
    expected = {"test": OLD, "rows": [(row.format(1), row.format(2)) for row in rows]}
    assert outcome_of(judged(**given))["edits"] == [expected]
    assert outcome_of(judged(**given, old_on_new=BROKE))["causes"][0]["subjects"][0]["edit"] == expected


@pytest.mark.parametrize("width", [40, 80, 200])
def test_an_edit_loses_nothing_and_fits_or_is_stacked(width):
    old, new = (f"assert total(prices, discount=10, rounding='half up') == {each}" for each in (850, 985))
    passed = Verdict(holds=True, required="", found="", edits=(Edit("t", old, new),))
    lines = shown(outcome_of([passed]), width).splitlines()[4:]
    if width == 40:
        assert lines == [f"    old │ {old}", f"    new │ {new}"]
    else:
        columns = zip(*(line.split("│") for line in lines[1:]), strict=True)
        assert [" ".join(" ".join(column).split()) for column in columns] == [old, new]
        assert max(map(len, lines)) <= width


@pytest.mark.parametrize("holds", [True, False])
def test_what_a_worker_wrote_stays_text(holds):
    hostile = "`x` | <img src=x> ``` \n\n# [a](b) </details> @all *b* http://a.example \x1b]0;title\x07"
    problems = (Problem("fails", "fails", hostile, hostile, hostile), Problem("other", hostile))
    notes = (Note("green", 1, (hostile,)), Note("skipped", 1, (hostile,)))
    given = Verdict(holds=holds, required=hostile, found=hostile, problems=problems, notes=notes)
    given = given.but(unproven=(Unproven("todo", hostile, 1, 1, hostile),))
    outcome = outcome_of([given := given.but(edits=(Edit(hostile, hostile, "b"),))])
    assert "\x1b" not in shown(outcome)

    table = markdown.folded("All", markdown.table([given]))
    blocks = [markdown.sentence(outcome), *markdown.details(outcome), table, *markdown.last_blocks(outcome)]
    page = MarkdownIt().enable("table").render(markdown.bounded(blocks))
    assert page.count("</details>") == 1 and "&lt;img" in page
    assert not any(each in page for each in ("<img", "<h1>", "<a ", "<em>", "\x1b"))
    assert markdown.bounded([table] * 1000, ["the end"])[: markdown.MAX_LENGTH].endswith("the end")


def test_a_secret_in_an_edit_or_an_output_is_redacted():
    given = Verdict(holds=False, required="", found="", edits=(Edit("t", "KEY", "KEY"),), evidence="KEY")
    assert "KEY" not in given.because("other", "x").redacted(lambda text: text.replace("KEY", "")).model_dump_json()


@pytest.mark.parametrize("file", ["", "t/[id].test.js", "-t/it's.js", "t/a\tb.js"])
def test_a_name_that_is_offered_allows_its_test_once_a_shell_has_read_it(file):
    names = ["-x", 'it\'s "a" $HOME `b`!', "GET /", "ends ", "a [1]", "two\nlines", "é\u00a0*", "\x1b[31mred"]
    tests = [Function(file, name) for name in names]
    printed = subprocess.check_output(["sh", "-c", shlex.join(["printf", r"%s\0", *to_allow(tests)])], text=True)
    words = printed.split("\0")[:-1]
    assert all(
        word.isprintable() and Selector.of([word]).function(test) for word, test in zip(words, tests, strict=True)
    )
    assert not Selector.of(words).function(Function(file, "other"))


def test_too_many_tests_to_name_are_allowed_by_their_fullest_file():
    tests = [Function("t/few.py", "test_a"), *(Function(FILE, f"test_{n}") for n in range(MAX_ALLOW_BY_NAME))]
    assert len(to_allow(tests[1:])) == MAX_ALLOW_BY_NAME and to_allow(tests) == ("t/few.py::test_a", FILE)
