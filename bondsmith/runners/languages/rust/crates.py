"""Finds a tree's crates and the file of each module."""

import re
from collections.abc import Iterator

from bondsmith.runners.languages.rust.items import Item, items
from bondsmith.runners.own_commands.options import cargo_features
from bondsmith.runners.proposal import Install, Proposal, RepoFiles
from bondsmith.runners.syntax import field, text, walk
from bondsmith.runners.tables import TOML, Data, table
from bondsmith.runners.tree import Tree, folder_of, join, parents

_ROOTS = re.compile(r"(^|/)((lib|main|mod|build)\.rs|(tests|examples|benches|bin)/[^/]+)$")
MAX_FILES = 10_000
MANIFEST = "Cargo.toml"


def file_of(module: Item, path: str, tree: Tree) -> str | None:
    """Where the body of a `mod name;` is."""
    if module.node.type != "mod_item" or module.body:
        return None
    inline = [each.name for each in module.around]
    if given := re.search(r'#\[path="(.*?)"\]', "".join(module.attributes)):
        candidates = [join(folder_of(path), *inline, given[1])]
    else:
        folders = [folder_of(path), path.removesuffix(".rs")][:: 1 if _ROOTS.search(path) else -1]
        name = module.name.removeprefix("r#")
        candidates = [join(folder, *inline, each) for folder in folders for each in (f"{name}.rs", f"{name}/mod.rs")]
    return next((each for each in candidates if each in tree and each != path), None)


def files_by_module(root: str, tree: Tree) -> dict[tuple[str, ...], str]:
    """The files of the target that starts at `root`."""
    found: dict[tuple[str, ...], str] = {(): root}
    waiting: list[tuple[str, ...]] = [()]
    while waiting and len(found) < MAX_FILES:
        path = found[module := waiting.pop()]
        for item in items(tree.source(path)) if re.search(rb"\bmod\s+\S+\s*;", tree.source(path)) else ():
            if (file := file_of(item, path, tree)) and file not in found.values():
                found[(*module, *item.path)] = file
                waiting.append((*module, *item.path))
    return found


def imports(path: str, tree: Tree) -> Iterator[str]:
    for item in items(tree.source(path)):
        if not (item.is_for_tests or item.is_in_tests):
            yield from filter(None, [file_of(item, path, tree)])
            yield from (file for name in _included(item) if (file := join(folder_of(path), name)) in tree)


def _included(item: Item) -> Iterator[str]:
    if item.node.type not in ("mod_item", "impl_item") and "include" in text(item.node):
        for node in walk(item.node):
            if node.type == "macro_invocation" and re.search(r"\binclude", field(node, "macro")):
                yield from re.findall(r'"(.*?)"', text(node))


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
    run += cargo_features(folder, tree) if "features" in manifest or "workspace" in manifest else ""
    install = Install(folder, "cargo fetch", watched) if needs else Install()
    return Proposal(runner, run, folder, "test", install, has_tests)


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
    kind, _, own = target.rpartition("/")
    kind, manifest = kind or "test", _manifest(folder, tree)
    listed = manifest.get(kind) if target else [table(manifest, "lib")]
    tables = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    files = [str(each.get("path", "")) for each in tables if not target or each.get("name") == own]
    place = {"test": "tests", "bin": "src/bin", "bench": "benches"}.get(kind, "examples")
    files += [f"{place}/{own}.rs", f"{place}/{own}/main.rs"] if target else ["src/lib.rs"]
    return next((path for each in (*files, "src/main.rs") if (path := join(folder, each)) in tree), "")
