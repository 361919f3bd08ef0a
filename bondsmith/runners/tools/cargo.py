"""`cargo test`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from bondsmith.facts.results import DOCTEST, SEPARATOR, TestResult
from bondsmith.runners.edits import edited
from bondsmith.runners.port import Canary, Declared, Regions, Runner
from bondsmith.runners.proposal import Proposal, RepoFiles
from bondsmith.runners.reports.cases import Case
from bondsmith.runners.reports.junit import read_junit
from bondsmith.runners.rust import crates, doctests, modules
from bondsmith.runners.rust.identity import Identifier
from bondsmith.runners.rust.items import items
from bondsmith.runners.rust.output import read_output
from bondsmith.runners.rust.regions import RustRegions
from bondsmith.runners.script import Script
from bondsmith.runners.syntax import plain
from bondsmith.runners.tables import TOML, Tables
from bondsmith.runners.tree import Tree

_SWITCHES = (("package", "autotests"), ("lib", "test"), ("lib", "doctest"), ("lib", "harness"))
_TABLES = Tables(TOML, (("test",), ("profile", "test"), *_SWITCHES), shared=(("dev-dependencies",),))
_NEVER_RUN = re.compile(r"(^|/)(benches|fuzz|tests/(ui|compile[-_]fail))/")
_NO_DOCTESTS = re.compile(r"--(lib|tests?|all-targets|bins?)\b|nextest")
_CANARY = "\n#[test]\nfn t{token}() {{\n    assert_eq!(1, 2);\n}}\n"


class CargoTest(Runner):
    name = "cargo"
    suffixes = (".rs",)
    command = r"(\bcargo|\$\(CARGO\))( \+\S+)? (test|t|nextest)\b"
    test_paths = (
        "tests/",
        "testdata/",
        "test_data/",
        "*.snap",
        "test.rs",
        "tests.rs",
        "test_*.rs",
        "*_test.rs",
        "*_tests.rs",
    )
    config_paths = ("nextest.toml",)
    loose_names = r"(tests?|test_.*|.*_tests?)\.rs"
    dropped_variables = (
        "CARGO_TARGET_DIR",
        "CARGO_BUILD_TARGET_DIR",
        "CARGO_BUILD_BUILD_DIR",
        "RUST_TEST_NOCAPTURE",
        "RUSTFLAGS",
        "RUSTDOCFLAGS",
        "INSTA_UPDATE",
        "INSTA_FORCE_PASS",
        "UPDATE_EXPECT",
    )
    caches = warm = ("/target/",)

    @classmethod
    def detect(cls, site: RepoFiles) -> Iterator[Proposal]:
        return (crates.propose(cls.name, site, folder) for folder in crates.roots(site))

    def regions(self, path: str, tree: Tree) -> Regions | None:
        if path.endswith(".rs"):
            return RustRegions()
        return _TABLES if path.rpartition("/")[2] == crates.MANIFEST else None

    def canary(self, like: TestResult, token: str, tree: Tree) -> Canary | None:
        """Right after its model, where the same `assert_eq!` is in scope."""
        if not like.file.endswith(".rs") or not (source := tree.source(like.file)):
            return None
        models = (item for item in items(source) if item.is_test and SEPARATOR.join(item.path) == like.name)
        end = next((model.span[1] for model in models), len(source))
        return Canary(like.file, edited(source, [(end, end, _CANARY.format(token=token))]))

    def imports(self, path: str, tree: Tree) -> frozenset[str]:
        return frozenset(modules.imports(path, tree) if path.endswith(".rs") else ())

    def follow(self, path: str, renames: Mapping[str, str], old: Tree, new: Tree) -> tuple[str, bytes]:
        source = old.read(path) or b""
        return path, modules.followed(source, renames) if path.endswith(".rs") else source

    def _declared(self, path: str, tree: Tree) -> Iterator[Declared]:
        source = tree.source(path)
        for item in items(source):
            if item.is_test:
                name, head = SEPARATOR.join(item.path), " ".join(item.attributes)
                yield Declared(name, plain(item.body), head, expected=not _NEVER_RUN.search(path))
        if examples := doctests.examples(source):
            runs = not _NO_DOCTESTS.search(self.gate.run) and crates.runs_doctests_of(path, tree)
            for owner, found in examples.items():
                yield Declared(DOCTEST + owner, "\n".join(each.plain for each in found), expected=runs)

    def _arm(self, script: Script, canaries: Sequence[str], alone: bool) -> None:
        """A target folder that checkouts shared would let one run another's test program."""
        script.export("BONDSMITH_ONLY", " ".join(canaries) if alone else "")
        script.add('export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$BONDSMITH_CHECKOUT/target}"')
        if not self.gate.writes_report:
            script.intercept("cargo")

    def _parse(self, report: bytes, tree: Tree) -> Iterable[TestResult]:
        if report.lstrip().startswith(b"<"):
            cases = [_from_nextest(case, tree) for case in read_junit(report)]
        else:
            cases = read_output(report)
        return Identifier(tree, self.gate.cwd).results(cases)


def _from_nextest(case: Case, tree: Tree) -> Case:
    return Case(f"/{crates.target_root(case.group, tree)}", case.titles[-1:], case.outcome, case.output)


RUNNER = CargoTest
