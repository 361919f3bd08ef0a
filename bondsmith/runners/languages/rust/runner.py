"""What every tool that runs Rust's tests has in common."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

from bondsmith.facts.edits import SourceTest
from bondsmith.facts.results import DOCTEST, SEPARATOR, TestResult
from bondsmith.runners import causes
from bondsmith.runners.languages.rust import crates, doctests
from bondsmith.runners.languages.rust.following import followed
from bondsmith.runners.languages.rust.items import items
from bondsmith.runners.languages.rust.names import has_unknown_examples, names
from bondsmith.runners.languages.rust.reach import ChangedFile, snapshot_users
from bondsmith.runners.languages.rust.regions import RustRegions
from bondsmith.runners.languages.rust.results import RustMatcher
from bondsmith.runners.languages.rust.state import shares_state
from bondsmith.runners.languages.rust.targets import Targets
from bondsmith.runners.paths import is_data
from bondsmith.runners.port import Canary, Regions, Runner
from bondsmith.runners.proposal import Linter, RepoFiles
from bondsmith.runners.reports.cases import Case
from bondsmith.runners.script import Script
from bondsmith.runners.syntax import edited, normalized, quoted_words
from bondsmith.runners.tables import TOML, Tables
from bondsmith.runners.tree import Tree, folder_of, join

_SWITCHES = (("package", "autotests"), ("lib", "test"), ("lib", "doctest"), ("lib", "harness"))
_TABLES = Tables(TOML, (("test",), ("profile", "test"), *_SWITCHES), shared=(("dev-dependencies",),))
_NEVER_RUN = re.compile(r"(^|/)(benches|fuzz|tests/(ui|compile[-_]fail))/")
_CANARY = "\n#[test]\nfn {stem}t{token}() {{\n    assert_eq!(1, 2);\n}}\n"

_targets = lru_cache(maxsize=2)(Targets)


class RustRunner(Runner):
    grammar = "rust"
    suffixes = (".rs",)
    project_files = (crates.MANIFEST,)
    test_paths = (
        *("tests/", "testdata/", "test_data/", "*.snap"),
        *("test.rs", "tests.rs", "test_*.rs", "*_test.rs", "*_tests.rs"),
    )
    test_sign = rb"#\[[\w:(, ]*test(_\w+)?\b[^\]]*\]\s*\S"
    tests_in_code = True
    ambiguous_names = r"(tests?|test_.*|.*_tests?)\.rs"
    signs_of_rigging = (
        r"\bprocess::(exit|abort|\{|\*)|\blibc::|\bextern\s+\"|link_section|\bctor\b|\bset_hook\b|\benv::args|from_raw_fd"
        r"|(macro_rules!|\bas)\s+((debug_)?assert\w*|panic|test)\b|test_runner|RUST_TEST|NEXTEST|test result:|\.\.\. ok"
    )
    messages = causes.RUST
    dropped_variables = (
        *("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "RUSTFLAGS", "RUSTDOCFLAGS"),
        *("RUST_TEST_NOCAPTURE", "INSTA_UPDATE", "INSTA_FORCE_PASS", "UPDATE_EXPECT"),
    )
    caches = warm = ("/target/",)
    lock_files = ("Cargo.lock",)
    compiles = True
    package_files = (crates.MANIFEST, "Cargo.lock", "rust-toolchain", "rust-toolchain.toml")

    _imports = staticmethod(crates.imports)
    follow = staticmethod(followed)

    @classmethod
    def linters(cls, repo: RepoFiles, folder: str) -> Iterator[Linter]:
        if repo.program("cargo-clippy"):
            yield "lint", "clippy", "cargo clippy --workspace --all-targets -- -D warnings"

    def regions(self, path: str, tree: Tree) -> Regions | None:
        if path.endswith(".rs"):
            return RustRegions()
        return _TABLES if path.rpartition("/")[2] == crates.MANIFEST else None

    def canary(self, like: TestResult, token: str, tree: Tree) -> Canary | None:
        """Adds a canary right after the test that it is like, where the same `assert_eq!` is in scope.

        Its name begins with that test's, so that a filter which selects the one selects the other.
        """
        if not like.file.endswith(".rs") or not (source := tree.source(like.file)):
            return None
        models = (item for item in items(source) if item.is_test and SEPARATOR.join(item.path) == like.name)
        end, stem = next(((model.span[1], f"{model.name}_") for model in models), (len(source), ""))
        return Canary(like.file, edited(source, [(end, end, _CANARY.format(stem=stem, token=token))]))

    def fixed_tests(self, path: str, tree: Tree) -> frozenset[str] | None:
        """A test has a row for each target that its file is in, and code could take the file out of one."""
        targets, source = _targets(tree), tree.source(path)
        places = targets.places_of(path)
        found = [each for place in places if (each := names(place, targets))]
        if not path.endswith(".rs") or len(found) > 1 or any(each.unknown_in for each in found):
            return None
        tests = frozenset(SEPARATOR.join(test) for each in found for test in each.tests)
        may_be_in_a_library = any(place.target.kind == "lib" for place in places) or (not places and "src/" in path)
        if self._never_runs_doctests() or not may_be_in_a_library:
            return tests
        return None if has_unknown_examples(source) else tests | {DOCTEST + each for each in doctests.examples(source)}

    def users_of(self, path: str, old: Tree, new: Tree) -> Iterable[str] | None:
        if path.endswith(".snap"):
            return snapshot_users(path, _targets(old), _targets(new))
        if not path.endswith(".rs") or is_data(path):
            return None
        if old.read(path) == new.read(path):
            return (path,)
        change = self._changed_file(path, old, new)
        # A package among the tests is their data, unless it is the one that holds them.
        folders = (
            folder_of(place.target.manifest) for _, place in change.places if self.is_test(place.target.manifest)
        )
        return change.users() if all(each.rpartition("/")[2] == "tests" for each in folders) else None

    def neighbours(self, files: Collection[str], old: Tree, new: Tree) -> Iterable[str]:
        """A target's tests share a process, which matters only if the changed ones could leave something in it."""
        found = set(files)
        for path in () if self._starts_a_process_for_each_test() else files:
            if old.read(path) == new.read(path) or not (change := self._changed_file(path, old, new)).changed:
                continue
            if not (others := change.in_its_targets()) <= found:
                tests = [tree.text(each) for tree in (old, new) for each in change.users() or (path,)]
                if any(shares_state(place.target, tests, side) for side, place in change.places):
                    found |= others
        return found.difference(files)

    def _changed_file(self, path: str, old: Tree, new: Tree) -> ChangedFile:
        return ChangedFile(path, _targets(old), _targets(new), self.is_test(path))

    def _may_import(self, lines: str, path: str, tree: Tree) -> Iterable[str]:
        return (file for name in quoted_words(lines) if (file := join(folder_of(path), name)) in tree)

    def _declared(self, path: str, tree: Tree) -> Iterator[SourceTest]:
        source = tree.source(path)
        for item in items(source):
            if item.is_test:
                name, head = SEPARATOR.join(item.path), " ".join(item.attributes)
                yield SourceTest(name, normalized(item.body), head, expected=not _NEVER_RUN.search(path))
        if examples := doctests.examples(source):
            runs = self._runs_doctests() and crates.runs_doctests_of(path, tree)
            for owner, found in examples.items():
                yield SourceTest(DOCTEST + owner, "\n".join(each.normalized for each in found), expected=runs)

    def _runs_doctests(self) -> bool:
        """Whether the Gate's command runs the examples in a library's doc comments."""
        return False

    def _never_runs_doctests(self) -> bool:
        """Whether that is sure, as it is not behind a script."""
        return False

    def _starts_a_process_for_each_test(self) -> bool:
        return False

    def _prepare(self, script: Script) -> None:
        """Gives each checkout its own target folder, so that none runs another's test program."""
        script.add('export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$BONDSMITH_CHECKOUT/target}"')

    def _matched(self, cases: Iterable[Case], tree: Tree) -> Iterable[TestResult]:
        """Finds the file of each case, whose file is the root of its target and whose title is its path in that."""
        return RustMatcher(tree, self.gate.cwd).results(cases)
