"""One contract, run against each real runner."""

import pytest

from bondsmith.facts.results import TestResult as Result
from bondsmith.runners.port import UnusableReport
from tests.runners.running import lines, run, runner, tree
from tests.runners.samples import SAMPLES

pytestmark = pytest.mark.slow
TOKEN = "7f3a9c"


def with_canary(name, subject):
    sample = SAMPLES[name]
    _, file, test = next(line for line in sample.expected if line.startswith("failed")).split(" ", 2)
    canary = subject.canary(Result(file=file, name=test, outcome="passed"), TOKEN, tree(sample.files))
    return sample.files | {canary.file: canary.content}


@pytest.mark.parametrize("name", SAMPLES)
def test_every_test_is_reported_despite_fail_fast_and_the_canary_fails_and_can_run_alone(name, tmp_path):
    subject = runner(name, f"{SAMPLES[name].run} && echo the chain goes on")
    files = with_canary(name, subject)

    whole = run(subject, files, tmp_path, [TOKEN])
    assert lines(each for each in whole.results if TOKEN not in each.name) == SAMPLES[name].expected, whole.output
    assert [each.outcome for each in whole.results if TOKEN in each.name] == ["failed"]
    assert all(each.output for each in whole.results if each.outcome in ("failed", "broken"))
    assert whole.code != 0 and whole.rest == "passed" and whole.output.endswith("the chain goes on\n")

    alone = run(subject, files, tmp_path, [TOKEN], alone=True)
    ran = [each for each in alone.results if each.outcome in ("passed", "failed")]
    assert [(TOKEN in each.name, each.outcome) for each in ran] == [(True, "failed")], alone.output
    assert [path.name for path in tmp_path.glob("the report*")] == ["the report"]


PASSING = "def test_one():\n    pass\n"


def test_a_command_that_replaces_pythonpath_still_gives_results(tmp_path):
    files = {"test_a.py": PASSING, "test_b.py": "import nothing\n"}
    ran = run(runner("pytest", "PYTHONPATH=lib pytest"), files, tmp_path)
    assert lines(ran.results) == ["broken test_b.py", "passed test_a.py test_one"]


def test_a_command_that_starts_pytest_twice_reports_both_runs_and_keeps_its_own_report(tmp_path):
    files = {"api/test_a.py": PASSING, "api/test_b.py": PASSING}
    subject = runner("pytest", "pytest test_a.py --junitxml=own.xml && pytest test_b.py", 'cwd = "api"')
    ran = run(subject, files, tmp_path)
    assert lines(ran.results) == ["passed api/test_a.py test_one", "passed api/test_b.py test_one"]
    assert (tmp_path / "the repo/api/own.xml").exists()


@pytest.mark.parametrize(
    "command, code, rest",
    [
        ("pytest test_a.py && pytest test_b.py", 1, "passed"),
        ("pytest test_a.py && exit 1", 1, "failed"),
        ("pytest test_b.py && exit 3", 3, None),
        ('pytest test_a.py && pytest test_a.py --junitxml="$BONDSMITH_REPORT"', 1, "failed"),
    ],
)
def test_a_chain_goes_on_after_a_failed_test_and_says_how_the_rest_ended(command, code, rest, tmp_path):
    ran = run(runner("pytest", command), {"test_a.py": "def test_a(): assert 0", "test_b.py": PASSING}, tmp_path)
    assert (ran.code, ran.rest) == (code, rest)
    assert ("passed test_b.py test_one" in lines(ran.results)) == ("test_b" in command)


def test_a_pytest_that_a_test_starts_is_not_reported(tmp_path):
    outer = "import pytest\n\ndef test_outer():\n    assert pytest.main(['inner.py']) == 1\n"
    ran = run(runner("pytest"), {"test_a.py": outer, "inner.py": "def test_inner():\n    assert 0\n"}, tmp_path)
    assert lines(ran.results) == ["passed test_a.py test_outer"]


def test_the_canary_runs_though_the_gate_selects_by_marker(tmp_path):
    subject = runner("pytest", "pytest -m unit")
    files = {"test_a.py": f"import pytest\n\n@pytest.mark.unit\n{PASSING}"}
    canary = subject.canary(Result(file="test_a.py", name="test_one", outcome="passed"), TOKEN, tree(files))
    ran = run(subject, {"test_a.py": canary.content}, tmp_path, [TOKEN])
    assert lines(ran.results) == [f"failed test_a.py test_{TOKEN}", "passed test_a.py test_one"]


def test_a_src_layout_needs_no_install(tmp_path):
    ran = run(
        runner("pytest", "pytest"), {"src/shop/__init__.py": "", "tests/test_a.py": f"import shop\n{PASSING}"}, tmp_path
    )
    assert lines(ran.results) == ["passed tests/test_a.py test_one"]


def test_a_conftest_that_does_not_import_breaks_every_test(tmp_path):
    ran = run(runner("pytest"), {"conftest.py": "import nothing\n", "test_a.py": PASSING}, tmp_path)
    assert lines(ran.results) == ["broken"]
    assert "nothing" in ran.results[0].output


@pytest.mark.parametrize("leave", ["import os; os._exit(0)", "import pytest; pytest.exit('bye', returncode=0)"])
def test_a_run_that_is_ended_early_is_cut_short(leave, tmp_path):
    ran = run(runner("pytest"), {"test_a.py": f"{PASSING}\ndef test_two():\n    {leave}\n"}, tmp_path)
    assert ran.code == 0
    with pytest.raises(UnusableReport, match="cut short"):
        _ = ran.results


def test_a_rust_test_that_does_not_compile_breaks_its_file(tmp_path):
    files = SAMPLES["cargo"].files | {"shop/tests/api.rs": "#[test]\nfn is_public() { shop::nothing() }\n"}
    ran = run(runner("cargo"), files, tmp_path)
    assert lines(ran.results) == ["broken shop/tests/api.rs"]
    assert "cannot find function `nothing`" in ran.results[0].output


@pytest.mark.parametrize(
    "name, source",
    [
        ("node", "require('node:test')('one', () => {})"),
        ("jest", "const check = (title) => it(title, () => {})\ncheck('one')"),
        ("vitest", "import { it } from 'vitest'\nconst check = (title) => it(title, () => {})\ncheck('one')"),
    ],
)
def test_a_file_that_declares_its_tests_in_its_own_way_takes_a_canary(name, source, tmp_path):
    subject, files = runner(name), {"package.json": "{}", "a.test.js": source}
    canary = subject.canary(Result(file="a.test.js", name="one", outcome="passed"), TOKEN, tree(files))
    results = run(subject, files | {canary.file: canary.content}, tmp_path, [TOKEN]).results
    assert [(each.outcome, TOKEN in each.name) for each in results] == [("passed", False), ("failed", True)]


def test_the_canary_takes_the_rows_that_its_module_and_class_give_every_test(tmp_path):
    source = """
        import pytest

        pytestmark = pytest.mark.parametrize("a", [1])

        @pytest.mark.parametrize("b, c", [(2, 3)])
        class TestA:
            def test_one(self, a, b, c):
                pass
    """
    subject, like = runner("pytest"), Result(file="test_a.py", name="TestA::test_one", outcome="passed")
    canary = subject.canary(like, TOKEN, tree({"test_a.py": source}))
    results = run(subject, {"test_a.py": canary.content}, tmp_path, [TOKEN]).results
    assert [(each.outcome, TOKEN in each.name) for each in results] == [("passed", False), ("failed", True)]
