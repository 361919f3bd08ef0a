"""Reading reports: recorded ones, broken ones, and random ones."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from bondsmith.facts.results import TestResult as Result
from bondsmith.runners.port import MAX_REPORT_BYTES, UnusableReport
from bondsmith.runners.reports.cases import read_lines
from tests.runners.record import COMMANDS, FOLDER
from tests.runners.running import lines, runner, tree
from tests.runners.samples import SAMPLES

RECORDED = {file: (FOLDER / file).read_bytes() for file in COMMANDS}
RUNNERS = {file: runner(name, command) for file, (name, command) in COMMANDS.items()}
TREES = {file: tree(SAMPLES[name].files) for file, (name, _) in COMMANDS.items()}
OTHER = runner("junit", 'run-tests > "$BONDSMITH_REPORT"')


def read(file, report=None):
    return RUNNERS[file].read(RECORDED[file] if report is None else report, "", TREES[file], "/repo")


def read_other(report, files=()):
    return OTHER.read(report.encode() if isinstance(report, str) else report, "", tree(dict.fromkeys(files, "")))


@pytest.mark.parametrize("file", COMMANDS)
def test_a_recording_gives_the_results_of_its_sample(file):
    expected = SAMPLES[COMMANDS[file][0]].expected
    if file == "node.xml":  # where a test with subtests is only a suite
        expected.remove("passed test/cart.test.js has parts")
    assert lines(read(file)) == expected


@pytest.mark.parametrize("file", COMMANDS)
def test_the_tests_in_the_report_are_those_that_the_source_declares(file):
    subject, files = RUNNERS[file], TREES[file]
    declared = {(path, test.name): test.expected for path in files.files for test in subject.declared(path, files)}
    reported = {(each.file, each.name) for each in read(file) if each.name}
    assert {test for test, expected in declared.items() if expected} <= reported <= set(declared)


@pytest.mark.parametrize("file", COMMANDS)
@pytest.mark.parametrize("kept", [0.1, 0.5, 0.98])
def test_a_report_that_is_cut_short_is_refused(file, kept):
    with pytest.raises(UnusableReport, match="cut short"):
        read(file, RECORDED[file][: int(len(RECORDED[file]) * kept)])


@pytest.mark.parametrize("file", COMMANDS)
@settings(max_examples=40)
@given(data=st.data())
def test_a_damaged_report_gives_results_that_can_be_stored_or_is_refused(file, data):
    report = RECORDED[file]
    start = data.draw(st.integers(0, len(report)))
    noise = st.binary(max_size=20) | st.sampled_from(
        [b'"', b"\\ud800", b"\n", b"<testcase>", b"::", b"../", b"[", b"/"]
    )
    damaged = report[:start] + data.draw(noise) + report[start + data.draw(st.integers(0, 40)) :]
    try:
        results = read(file, damaged)
    except UnusableReport as error:
        assert ":" in str(error)
    else:
        stored = TypeAdapter(tuple[Result, ...])
        assert stored.validate_json(stored.dump_json(results)) == results


BOMB = '<!DOCTYPE t [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><testsuite><testcase name="&b;"/></testsuite>'


@pytest.mark.parametrize(
    "report, told",
    [
        (None, "left no report"),
        (b" \n", "left no report"),
        (b"3 passed", "not XML"),
        (b"\xff\xfe\x00", "not XML|cut short"),
        (b'<?xml version="1.0" encoding="nonsense"?><testsuite/>', "not XML"),
        (b"<html/>", "its root is <html>"),
        (BOMB, "entities, which are not expanded"),
        ('<!DOCTYPE t [<!ENTITY x SYSTEM "file:///nothing">]><testsuite>&x;</testsuite>', "entities"),
        ("<testsuite>" * 200, "100 levels"),
        ("<testsuite><testcase/></testsuite>", "cut short"),
    ],
)
def test_a_bad_report_is_refused_with_its_cause(report, told):
    with pytest.raises(UnusableReport, match=told):
        read_other(report)


def test_a_huge_report_is_refused_unread():
    with pytest.raises(UnusableReport, match="over 128 MiB"):
        read_other(bytes(MAX_REPORT_BYTES + 1))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_any_other_runners_junit_gives_results(encoding):
    report = """<testsuites><testsuite name="all" file="spec/cart_spec.rb">
        <testcase classname="Cart" name="größe[2]"/>
        <testcase classname="Cart" name="adds"><failure message="no">why</failure></testcase>
        <testcase classname="Cart" name="adds"><skipped/></testcase>
        <testcase name="waits" status="notrun"/></testsuite></testsuites>"""
    results = read_other(report.encode(encoding), ["spec/cart_spec.rb"])
    assert lines(results) == [
        "failed spec/cart_spec.rb Cart::adds",
        "passed spec/cart_spec.rb Cart::größe [2]",
        "skipped spec/cart_spec.rb Cart::adds [#2]",
        "skipped spec/cart_spec.rb waits",
    ]


def test_cargos_lines_must_add_up_to_its_summary():
    forged = RECORDED["cargo.txt"].replace(b"running 1 test\n", b"running 1 test\ntest forged ... ok\n", 1)
    with pytest.raises(UnusableReport, match="do not add up"):
        read("cargo.txt", forged)


def test_a_go_test_that_never_ends_has_failed():
    passed = [line for line in RECORDED["go.txt"].splitlines() if not (b'"pass"' in line and b'"Example"' in line)]
    assert "failed example_test.go Example" in lines(read("go.txt", b"\n".join(passed)))


def test_rows_that_a_library_names_belong_to_their_function():
    files = tree({"test_a.py": "class TestA:\n    def test_total(self): ...\n    def test_v_2(self): ...\n"})
    cases = "".join(f'<testcase classname="test_a.TestA" name="{name}"/>' for name in ("test_total_0_big", "test_v_2"))
    results = RUNNERS["pytest.xml"].read(f"<testsuite>{cases}</testsuite>".encode(), "", files)
    assert lines(results) == ["passed test_a.py TestA::test_total [0_big]", "passed test_a.py TestA::test_v_2"]


def test_a_compiled_test_belongs_to_its_source():
    report = b'"start"\n["/repo/dist/cart.test.js", ["adds"], "passed", ""]\n"end"\n'
    results = RUNNERS["node.txt"].read(report, "", tree({"src/cart.test.ts": "test('adds', () => {})"}))
    assert lines(results) == ["passed src/cart.test.ts adds"]


def test_a_test_in_a_helpers_suite_belongs_to_its_call():
    report = b'"start"\n["/repo/a.test.js", ["postgres", "adds"], "passed", ""]\n"end"\n'
    results = RUNNERS["jest.txt"].read(report, "", tree({"a.test.js": "withEachDb(() => { it('adds', f) })"}))
    assert lines(results) == ["passed a.test.js adds [postgres > adds]"]


@pytest.mark.parametrize(
    "file, group, name, result",
    [
        ("go.txt", "example.com/shop", "TestRows/a_b", "failed cart_test.go TestRows [a_b]"),
        ("go.txt", "example.com/shop/absent", "TestMain", "broken absent/absent_test.go"),
        ("cargo.txt", "shop", "cart::tests::panics", "failed shop/src/cart.rs tests::panics"),
        ("cargo.txt", "shop::api", "is_public", "failed shop/tests/api.rs is_public"),
        ("jest.txt", "cart holds 1", "cart holds 1", "failed test/cart.test.js cart::holds %i [cart holds 1]"),
        ("jest.txt", " is twice", " is twice", "failed test/cart.test.js is twice"),
    ],
)
def test_junit_in_the_manner_of_gotestsum_nextest_and_jest_junit_is_matched_to_the_source(file, group, name, result):
    report = f'<testsuite><testcase classname="{group}" name="{name}"><failure/></testcase></testsuite>'
    assert lines(read(file, report.encode())) == [result]


def test_a_javascript_failure_keeps_the_project_s_frames_and_not_those_of_libraries():
    file = next(file for file, (name, _) in COMMANDS.items() if name == "jest")
    frames = [line for test in read(file) for line in test.output.splitlines() if line.lstrip().startswith("at ")]
    assert b"node_modules" in RECORDED[file] and frames and not any("node_modules" in line for line in frames)


def test_a_report_that_is_parsed_in_parts_loses_no_test_and_no_output():
    output = "a line of the trace\n" * 50
    cases = "".join(f'<testcase name="t{number}"><failure>{output}</failure></testcase>' for number in range(1000))
    found = [(each.name, each.output) for each in read_other(f"<testsuite>{cases}</testsuite>")]
    assert found == [(f"t{number}", output.strip()) for number in range(1000)]


def test_lines_that_are_read_in_parts_lose_no_test_and_can_be_stored():
    lines = [b'["a.py", ["t%d \\ud800"], "passed", "%s"]' % (number, b"x" * 1000) for number in range(1000)]
    cases = read_lines(b"\n".join([b'"start"', *lines, b'"end"']))
    assert [case.titles for case in cases] == [(f"t{number} ?",) for number in range(1000)]
