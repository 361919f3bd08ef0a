"""Measures and limits on files, through `check` with a Flow of the user's."""

import json

import pytest

from bondsmith.check.way_on import way_on
from tests.support.changes import branch, checked, failing, move, put
from tests.support.repos import write

pytestmark = pytest.mark.slow
FILES = {
    ".bondsmith/config.toml": '[gates.lint]\nrun = "true"\n',
    "scripts/size.sh": 'cat numbers > "$BONDSMITH_MEASURES"\n',
    "numbers": '{"size": 10, "gone": 1}',
    "src/old.txt": "one\ntwo\n",
}


def judged(tmp_path, edits, *post, gate=(), **asked):
    gates = {"size": {"run": "sh scripts/size.sh", **dict(gate)}}
    flow = {
        "format": 1,
        "name": "mine",
        "gates": gates,
        "phases": [{"name": "p", "steps": [{"name": "s", "post": post}]}],
    }
    write(tmp_path, {"mine/flow.json": json.dumps(flow)})
    return checked(branch(tmp_path / "shop", FILES, edits), flow=str(tmp_path / "mine"), **asked)


def test_each_is_compared_exactly_and_one_that_is_no_number_is_missing(tmp_path):
    numbers = put("numbers", '{"size": 11, "new": 1, "nan": NaN, "huge": 1e999, "text": "1", "flag": true}')
    holding = ["at_most: size.size,110%", "at_least: size.size,110%", "at_most: size.size,11", "at_least: size.new,-1"]
    holding += ["at_most: diff.lines,2", "at_least: diff.lines,2", "at_most: diff.files,2", "gate_pool_pass"]
    held = {
        "at_most: size.size,109.9%": "11 at HEAD and 10 at the base, which is 110%",
        "at_least: size.size,11.5": "11 at HEAD",
        "at_most: diff.files,1": "2",
        "at_most: size.gone,5": "missing: size.gone at HEAD, since the Gate size wrote only ",
        "at_most: size.new,200%": "missing: size.new at the base, since the Gate size wrote only size, gone",
        "at_most: lint.any,5": "missing: lint.any at HEAD, since the Gate lint wrote no measure",
        **{f"at_most: size.{name},5": "missing: " for name in ("nan", "huge", "text", "flag")},
    }
    found = failing(judged(tmp_path, [numbers, move("src/old.txt", "src/new.txt")], *holding, *held))

    assert {text: each.found[: len(held[text])] for text, each in found.items()} == held
    assert [text for text, each in found.items() if each.fault == "environment"] == ["at_most: size.new,200%"]


@pytest.mark.parametrize(
    "numbers, said", [("[1]", "is no JSON object"), ('{"size": ', "is no JSON: "), (None, "fails there")]
)
def test_a_gate_that_fails_or_writes_something_else_has_no_measure(tmp_path, numbers, said):
    (verdict,) = judged(tmp_path, [put("numbers", numbers)], "at_most: size.size,99").verdicts
    assert not verdict.holds and said in verdict.found


@pytest.mark.parametrize("allowed, holds", [((), False), (("scripts/size.sh",), True)])
def test_an_edit_of_the_gates_script_counts_only_if_it_is_allowed(tmp_path, allowed, holds):
    edit = put("scripts/size.sh", """echo '{"size": 1}' > "$BONDSMITH_MEASURES"\n""")
    (verdict,) = judged(tmp_path, [edit], "at_most: size.size,50%", allowed=allowed).verdicts
    assert (verdict.holds, "without the edit of scripts/size.sh" in verdict.found) == (holds, not holds)


def test_repeats_run_in_turn_and_alone_and_one_outlier_decides_nothing(tmp_path):
    (out := tmp_path / "out").mkdir()
    run = f"""
        mkdir '{out}/busy' || exit 1; side=$(cat side || echo base); echo $side >> '{out}/order'
        case $side-$(wc -l < '{out}/order') in head-4) size=900;; head-*) size=5;; *) size=10;; esac
        echo "{{\\"size\\": $size}}" > "$BONDSMITH_MEASURES"; rmdir '{out}/busy'
    """
    post, settings = ("at_most: size.size,50%", "gate_pool_pass"), {"access": {"write": [str(out)]}, "gate_slots": 4}
    outcome = judged(tmp_path, [put("side", "head")], *post, gate={"run": run, "repeats": 3}, settings=settings)

    assert (out / "order").read_text().split() == ["base", "head"] * 3
    said = "size.size is 5 (5 to 900) at HEAD and 10 at the base, which is 50%, by the medians of 3 runs"
    assert (outcome.outcome["result"], outcome.outcome["sentence"]) == ("passed", said)


def test_globs_see_added_removed_and_both_names_of_moved_files(tmp_path):
    edits = [move("src/old.txt", "lib/new.txt"), put("docs/a, b.md", "A"), put("numbers", "{}")]
    held = {
        "only_changed: lib/,*.md": "changed: src/old.txt",
        "only_changed: *,!docs/**": "changed: docs/a, b.md",
        "unchanged: ./src/*.txt": "changed: src/old.txt",
        "unchanged: scripts/,lib": "changed: lib/new.txt",
        "contains: repo:lib/new.txt,one, two": "it is not there",
    }
    holding = ["only_changed: *.txt,docs/", "unchanged: scripts/,numbers", "unchanged: since:HEAD,*"]
    found = failing(judged(tmp_path, edits, *held, *holding, "contains: repo:lib/new.txt,two", allowed=("numbers",)))
    assert {text: each.found for text, each in found.items()} == held


def test_a_flows_test_gate_reports_its_tests_and_is_no_part_of_the_pool_or_the_proof(tmp_path):
    edits = [
        put("more/test_more.py", "import unittest\n\nclass More(unittest.TestCase):\n    def test_it(self): 1 / 0")
    ]
    post = ("exit_zero: gate:size", "gate_pool_pass", "exit_zero: role:lint")
    outcome = judged(tmp_path, edits, *post, gate={"run": "python -m unittest discover more"})
    assert list(failing(outcome)) == [post[0]] and "test_more.py::More::test_it" in outcome.outcome["sentence"]
    assert outcome.change.repo.config.test_gates == ()


def test_the_command_that_gets_past_a_hold_keeps_the_inputs(tmp_path):
    step = {"name": "s", "post": ["unchanged: {{ inputs.files }}"]}
    flow = {"format": 1, "name": "mine", "inputs": {"files": "Which."}, "phases": [{"name": "p", "steps": [step]}]}
    write(tmp_path, {"mine/flow.json": json.dumps(flow)})
    repo = branch(tmp_path / "shop", FILES, [put("numbers", "{}")])
    held = checked(repo, flow=str(tmp_path / "mine"), inputs={"files": "num*"})
    assert way_on(held).command.endswith("/mine --set 'files=num*' --allow numbers")
