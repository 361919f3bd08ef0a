"""Runs of some files of a Go or Rust suite, with the real tools."""

import os
from dataclasses import dataclass

import pytest

from tests.runners.running import lines, run, runner
from tests.support.programs import program


@dataclass(frozen=True)
class Way:
    run: str
    files: str
    expected: str  # the names of the tests that are reported, each after its file's
    changes: tuple = ()
    is_part: bool = True
    needs: str = "sh"
    always: bool = False  # the others run under BONDSMITH_LONG=1


def go_file(package, *names):
    return f'package {package}\nimport "testing"\n' + "".join(f"func Test{each}(t *testing.T) {{}}\n" for each in names)


GO = {
    "go.mod": "module shop\ngo 1.21\n",
    "a/one_test.go": go_file("a", "One", "OneMore"),
    "a/two_test.go": go_file("a", "Two"),
    "b/three_test.go": go_file("b", "One"),
    "b/four_test.go": go_file("b_test", "Two"),
    "c/five_test.go": "//go:build slow\n\n" + go_file("c", "Five"),
    "broken/six_test.go": go_file("broken", "Six") + "var _ = nothing\n",
}
CROSSED, ALL_THREE = "a/one_test.go b/four_test.go", "one:TestOne one:TestOneMore four:TestTwo"
GO_WAYS = [
    Way("go test -timeout 1m ./... -skip More", CROSSED, "one:TestOne four:TestTwo", always=True),
    Way("go test ./...", CROSSED, ALL_THREE),
    Way("go test -run 'One$|Two' -skip=Nothing/row ./...", CROSSED, "one:TestOne four:TestTwo"),
    Way("GOFLAGS=-skip=More go test -run=Test ./...", CROSSED, "one:TestOne four:TestTwo"),
    Way("go test ./c/... ./a && go test ./b", "b/three_test.go b/four_test.go", "three:TestOne four:TestTwo"),
    Way("cd a && go test -v -args -test.short", CROSSED, "one:TestOne one:TestOneMore"),
    Way("go test -tags slow ./...", "c/five_test.go", "five:TestFive"),
    Way("go test ./...", "c/five_test.go gone/a_test.go", ""),
    Way("go test ./...", "broken/gone_test.go", "six:"),
    Way("go test -coverprofile c.out ./... && go tool cover -func c.out", CROSSED, ALL_THREE),
    Way("gotestsum -- ./...", CROSSED, ALL_THREE, needs="gotestsum"),
    Way('gotestsum --junitfile "$BONDSMITH_REPORT"', CROSSED, ALL_THREE, needs="gotestsum"),
    Way("go test a/two_test.go", CROSSED, ":TestTwo", is_part=False),
    Way("go test ./a -args -test.run Two", CROSSED, "two:TestTwo", is_part=False),
]


def package(name):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n'


def unit_tests(name):
    example = f"/// ```\n/// assert!(true);\n/// ```\npub fn {name}() {{}}\n"
    return example + "#[cfg(test)]\nmod tests {\n#[test]\nfn works() {}\n#[test]\n#[ignore]\nfn later() {}\n}\n"


RUST = {
    "Cargo.toml": package("shop") + '[workspace]\nmembers = ["tax"]\n[dependencies]\ntax.path = "tax"\n',
    "src/lib.rs": "pub mod a;\npub mod data;\n",
    "src/a.rs": unit_tests("a"),
    "src/data.rs": unit_tests("data"),
    "tests/one.rs": "#[test]\nfn works() {}\n",
    "tests/two.rs": "#[test]\nfn works() {}\n",
    "tax/Cargo.toml": package("tax"),
    "tax/src/lib.rs": "",
    "tax/tests/rate.rs": "#[test]\nfn rate() {}\n",
}
BROKEN = (("tests/two.rs", "#[test]\nfn works() { nothing() }\n"),)
STARTS = '#[test]\nfn works() { std::process::Command::new("target/debug/examples/demo").status().unwrap(); }\n'
UNIT = "a:tests::works a:tests::later"
NEXTEST_REPORT = ((".config/nextest.toml", '[profile.default.junit]\npath = "junit.xml"\n'),)
RUST_WAYS = [
    Way("cargo test", "tests/one.rs tax/tests/rate.rs", "one:works", BROKEN, always=True),
    Way("cargo test --workspace", "src/a.rs tax/tests/rate.rs", f"{UNIT} a:doctest::a rate:rate", BROKEN),
    Way("cargo test", "src/a.rs tests/two.rs", "two:", BROKEN),
    Way("cargo test --all --all-targets", "src/a.rs tests/one.rs", f"{UNIT} one:works"),
    Way("cargo test -p tax && cargo test --test one --test=two", "src/a.rs tests/one.rs", "one:works"),
    Way("cargo test --lib -- --include-ignored --skip works", "src/a.rs tests/one.rs", "a:tests::later"),
    Way("cargo test -- --exact a::tests::works", "src/a.rs tests/one.rs", "a:tests::works"),
    Way("cargo test --doc", "tests/one.rs", ""),
    Way("cargo test", "tests/one.rs", "one:works", (("tests/one.rs", STARTS), ("examples/demo.rs", "fn main() {}"))),
    Way("cargo test --test one works", "src/a.rs", "one:works", is_part=False),
    Way("cargo nextest run && cargo test --doc", "src/a.rs", f"{UNIT} a:doctest::a", BROKEN, needs="cargo-nextest"),
    Way("cargo nextest run -E 'kind(test)'", "src/a.rs tests/one.rs", "one:works", needs="cargo-nextest"),
    Way(
        'cargo nextest run; cp target/nextest/default/junit.xml "$BONDSMITH_REPORT"',
        "tests/one.rs",
        "one:works",
        NEXTEST_REPORT,
        needs="cargo-nextest",
    ),
]
WAYS = [("go", GO, way) for way in GO_WAYS] + [("cargo", RUST, way) for way in RUST_WAYS]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, files, way",
    [pytest.param(*each, id=each[2].run) for each in WAYS if each[2].always or os.environ.get("BONDSMITH_LONG")],
)
def test_only_the_commands_own_tests_in_the_files_are_reported(name, files, way, tmp_path):
    program(way.needs)
    ran = run(runner(name, way.run), files | dict(way.changes), tmp_path, part={"files": tuple(way.files.split())})

    stems = (each.file.rpartition("/")[2].partition(".")[0].removesuffix("_test") for each in ran.results)
    found = sorted(f"{stem}:{each.name}" for stem, each in zip(stems, ran.results, strict=True))
    assert found == sorted(way.expected.split()), ran.output
    assert ran.notes == ({"part"} if way.is_part else set())
    assert bool(ran.code) == any(line.startswith("broken") for line in lines(ran.results)), ran.output
    assert not any(line.startswith("failed") for line in lines(ran.results)), ran.output


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, command, apart, note",
    [
        ("go", "go test -n -p 1 ./a", (), "apart"),
        ("go", "go test -n -p 1 ./a", ("a/one_test.go",), "shared"),
        ("go", "go test -n -p 12 ./a", ("a/one_test.go",), "apart"),
        ("cargo", "cargo test --help -- --test-threads=1", ("src/a.rs",), "shared"),
        ("cargo", "cargo test --help", ("src/a.rs",), "apart"),
    ],
)
def test_tests_that_must_run_one_at_a_time_are_taken_to_share_something(name, command, apart, note, tmp_path):
    assert run(runner(name, command), GO | RUST, tmp_path, part={"apart": apart}).notes == {note}
