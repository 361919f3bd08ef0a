"""The crates of a tree, as their manifests describe them."""

from collections.abc import Iterator

from bondsmith.runners.languages.rust.modules import files_by_module
from bondsmith.runners.proposal import Install, Proposal, RepoFiles
from bondsmith.runners.tables import TOML, Data, table
from bondsmith.runners.tree import Tree, folder_of, join, parents

MANIFEST = "Cargo.toml"


def _manifest(folder: str, tree: Tree) -> Data:
    return TOML.read(join(folder, MANIFEST), tree)


def roots(repo: RepoFiles) -> Iterator[str]:
    """The folders of its workspaces, and of the crates outside them."""
    for folder in repo.projects([MANIFEST]):
        is_member = any("workspace" in _manifest(each, repo.tree) for each in parents(folder))
        if not is_member and "fuzz" not in folder.split("/"):
            yield folder


def propose(runner: str, repo: RepoFiles, folder: str) -> Proposal:
    manifest, tree = _manifest(folder, repo.tree), repo.tree
    watched = tuple(path for name in (MANIFEST, "Cargo.lock") if (path := join(folder, name)) in tree)
    needs = any(table(manifest, key) for key in ("dependencies", "dev-dependencies", "workspace"))
    has_tests = any(b"test]" in each or b"/// ```" in each for each in map(tree.source, tree.under(folder, (".rs",))))
    run = "cargo test --workspace" if "workspace" in manifest else "cargo test"
    return Proposal(
        runner, run, folder, "test", Install(folder, "cargo fetch", watched) if needs else Install(), has_tests
    )


def runs_doctests_of(path: str, tree: Tree) -> bool:
    """Whether cargo runs a file's doctests, as it does only in a library."""
    crate = next((folder for folder in parents(path) if join(folder, MANIFEST) in tree), ".")
    library = table(_manifest(crate, tree), "lib")
    files = files_by_module(join(crate, str(library.get("path", "src/lib.rs"))), tree)
    return library.get("doctest") is not False and path in files.values()


def target_root(name: str, tree: Tree) -> str:
    """The first file of a target that nextest calls `crate`, `crate::test` or `crate::bin/program`."""
    crate, _, target = name.partition("::")
    folders = map(folder_of, tree.named(MANIFEST))
    folder = next((each for each in folders if table(_manifest(each, tree), "package").get("name") == crate), ".")
    files = (f"tests/{target}.rs", f"tests/{target}/main.rs", f"src/{target}.rs") if target else ("src/lib.rs",)
    return next((path for each in (*files, "src/main.rs") if (path := join(folder, each)) in tree), "")
