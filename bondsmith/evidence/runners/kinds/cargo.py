"""`cargo test`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from bondsmith.evidence.runners.edits import appended, edited
from bondsmith.evidence.runners.port import Canary, Declared, Regions, Runner
from bondsmith.evidence.runners.reports.cases import Case
from bondsmith.evidence.runners.reports.junit import read_junit
from bondsmith.evidence.runners.rust import doctests, modules
from bondsmith.evidence.runners.rust.identity import Identifier
from bondsmith.evidence.runners.rust.items import items
from bondsmith.evidence.runners.rust.output import read_output
from bondsmith.evidence.runners.rust.regions import RustRegions
from bondsmith.evidence.runners.script import Script
from bondsmith.evidence.runners.site import Install, Proposal, Site
from bondsmith.evidence.runners.syntax import plain
from bondsmith.evidence.runners.tables import TOML, Tables, table
from bondsmith.evidence.runners.tree import Tree, folder_of, join, parents
from bondsmith.proof.results import DOCTEST, SEPARATOR, TestResult

_MANIFEST = "Cargo.toml"
_SWITCHES = (("package", "autotests"), ("lib", "test"), ("lib", "doctest"), ("lib", "harness"))
_TABLES = Tables(TOML, (("test",), ("profile", "test"), *_SWITCHES), shared=(("dev-dependencies",),))
_NEVER_RUN = frozenset({"benches", "ui", "compile-fail", "fuzz", "target"})


class CargoTest(Runner):
    name = "cargo"
    suffixes = (".rs",)
    command = r"(\bcargo|\$\(CARGO\))( \+\S+)? (test|t|nextest)\b"
    test_paths = (
        "tests/",
        "testdata/",
        "test_data/",
        "snapshots/",
        "*.snap",
        "test.rs",
        "tests.rs",
        "test_*.rs",
        "*_test.rs",
        "*_tests.rs",
    )
    config_paths = ("nextest.toml",)
    loose_names = r"(tests?|test_.*|.*_tests?)\.rs"
    bending = (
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
    def detect(cls, site: Site) -> Iterator[Proposal]:
        manifests = {folder: TOML.read(join(folder, _MANIFEST), site.tree) for folder in site.projects([_MANIFEST])}
        for folder, manifest in manifests.items():
            if folder != "." and (
                any("workspace" in manifests.get(each, ()) for each in parents(folder)) or "fuzz" in folder.split("/")
            ):
                continue
            watched = tuple(path for name in (_MANIFEST, "Cargo.lock") if (path := join(folder, name)) in site.tree)
            needs = any(table(manifest, key) for key in ("dependencies", "dev-dependencies", "workspace"))
            sources = map(site.tree.source, site.tree.under(folder, cls.suffixes))
            yield Proposal(
                cls.name,
                "cargo test --workspace" if "workspace" in manifest else "cargo test",
                folder,
                install=Install(folder, "cargo fetch", watched) if needs else Install(),
                has_tests=any(b"test]" in source or b"/// ```" in source for source in sources),
            )

    def regions(self, path: str, tree: Tree) -> Regions | None:
        return RustRegions() if path.endswith(".rs") else _TABLES if path.rpartition("/")[2] == _MANIFEST else None

    def canary(self, like: TestResult, token: str, tree: Tree) -> Canary | None:
        """Right after its model, where the same `assert_eq!` is in scope."""
        source, text = tree.source(like.file), f"\n#[test]\nfn t{token}() {{\n    assert_eq!(1, 2);\n}}\n"
        if model := next(
            (item for item in items(source) if item.is_test and SEPARATOR.join(item.path) == like.name), None
        ):
            return Canary(like.file, edited(source, [(model.span[1], model.span[1], text)]))
        return Canary(like.file, appended(source, text)) if source and like.file.endswith(".rs") else None

    def imports(self, path: str, tree: Tree) -> frozenset[str]:
        return frozenset(modules.imports(path, tree) if path.endswith(".rs") else ())

    def follow(self, path: str, renames: Mapping[str, str], old: Tree, new: Tree) -> tuple[str, bytes]:
        source = old.read(path) or b""
        return path, modules.followed(source, renames) if path.endswith(".rs") else source

    def _declared(self, path: str, tree: Tree) -> Iterator[Declared]:
        source, runs = tree.source(path), _NEVER_RUN.isdisjoint(folder_of(path).split("/")) or "src" in path.split("/")
        for item in items(source):
            if item.is_test:
                yield Declared(SEPARATOR.join(item.path), plain(item.body), " ".join(item.attributes), runs)
        for owner, found in doctests.examples(source).items():
            yield Declared(
                DOCTEST + owner,
                "\n".join(each.plain for each in found),
                expected=self._runs_examples(path, tree),
            )

    def _runs_examples(self, path: str, tree: Tree) -> bool:
        """Only a library's are run."""
        crate = next((folder for folder in parents(path) if join(folder, _MANIFEST) in tree), ".")
        library = table(TOML.read(join(crate, _MANIFEST), tree), "lib")
        chosen = any(word in self.gate.run for word in ("--lib", "--tests", "--all-targets", "--bins", "nextest"))
        root = join(crate, str(library.get("path", "src/lib.rs")))
        return (
            library.get("doctest") is not False and not chosen and path in modules.files_by_module(root, tree).values()
        )

    def _arm(self, script: Script, canaries: Sequence[str], alone: bool) -> None:
        """A target folder that checkouts shared would let one run another's test program."""
        script.export("BONDSMITH_ONLY", " ".join(canaries) if alone else "")
        script.add('export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$BONDSMITH_CHECKOUT/target}"')
        if not self.gate.writes_report:
            script.intercept("cargo")

    def _parse(self, report: bytes, tree: Tree) -> Iterable[TestResult]:
        is_junit = report.lstrip().startswith(b"<")
        cases = (self._from_junit(case, tree) for case in read_junit(report)) if is_junit else read_output(report)
        return Identifier(tree, self.gate.cwd).results(cases)

    def _from_junit(self, case: Case, tree: Tree) -> Case:
        """nextest names a target as `crate` or `crate::test`."""
        crate, _, target = case.group.partition("::")
        named = (path for path in tree.named(_MANIFEST) if table(TOML.read(path, tree), "package").get("name") == crate)
        folder = folder_of(next(named, join(self.gate.cwd, _MANIFEST)))
        roots = (
            (f"tests/{target}.rs", f"tests/{target}/main.rs", "src/main.rs")
            if target
            else ("src/lib.rs", "src/main.rs")
        )
        root = next((path for each in roots if (path := join(folder, each)) in tree), "")
        return Case(f"/{root}", case.titles[-1:], case.outcome, case.output)


RUNNER = CargoTest
