"""Finds the packages that have to be built before some tests can load: git has their source and not their entry."""

import re
from collections.abc import Iterator, Mapping, Sequence

from bondsmith.runners.languages.javascript.source import SUFFIXES, resolve
from bondsmith.runners.tables import JSON, Data, table
from bondsmith.runners.tree import Tree, folder_of, join, parents

_MANIFEST = "package.json"
_IMPORT = re.compile(r"""(?:\bfrom|\bimport|\brequire)\s*\(?\s*["']([^"'\s]+)["']""")
_OUTPUT = re.compile(r"\.\.?/(.*/)?(dist|build|lib|out|esm|cjs)(/|$)|\.\./?$")
_RUNNER_CONFIG = re.compile(r"(^|/)(jest|vite|vitest)[\w.-]*\.(config|workspace|shared)[\w.-]*$")
_READS_SOURCE = re.compile(r"\balias(es)?\b|moduleNameMapper|[tT]sconfigPaths|[cC]onditions\b")


def to_build(folder: str, tests: Sequence[str], members: Sequence[str], tree: Tree) -> list[str]:
    """Returns folders in the order in which to build them. `members` are those of the package's workspace."""
    manifests = {each: JSON.read(join(each, _MANIFEST), tree) for each in dict.fromkeys([folder, *members])}
    by_name = {str(data.get("name")): each for each, data in manifests.items()}
    imports = {(name, path) for path in tests for name in _IMPORT.findall(tree.text(path))}
    wanted = [folder] if any(_OUTPUT.match(name) and not _is_there(name, path, tree) for name, path in imports) else []
    if not _maps_names_to_source({folder, *members[:1]}, tree):
        tested = {next((each for each in parents(path) if each in manifests), folder) for path in tests}
        names = {_package_of(name) for name, _ in imports}.union(*(_needs(manifests[each]) for each in tested))
        wanted += (by_name[name] for name in sorted(names & by_name.keys()) if _lacks_entry(by_name[name], tree))
    ordered: dict[str, None] = {}
    for each in wanted:
        ordered |= dict.fromkeys(_after_its_needs(each, manifests, by_name, tree, {*ordered}))
    return list(ordered)


def in_build_order(folders: Sequence[str], manifests: Mapping[str, Data], tree: Tree) -> list[str]:
    """Returns those of some packages that lack their entry, each after the repo's others that it needs built."""
    by_name, ordered = {str(data.get("name")): each for each, data in manifests.items()}, dict[str, None]()
    for each in (each for each in folders if each in manifests and _lacks_entry(each, tree)):
        ordered |= dict.fromkeys(_after_its_needs(each, manifests, by_name, tree, {*ordered}))
    return list(ordered)


def _after_its_needs(
    folder: str, manifests: Mapping[str, Data], by_name: Mapping[str, str], tree: Tree, seen: set[str]
) -> Iterator[str]:
    if folder not in seen:
        seen.add(folder)
        for needed in (by_name[name] for name in _needs(manifests[folder]) if name in by_name):
            yield from _after_its_needs(needed, manifests, by_name, tree, seen) if _lacks_entry(needed, tree) else ()
        yield folder


def _needs(manifest: Data) -> list[str]:
    return [name for key in ("dependencies", "devDependencies", "peerDependencies") for name in table(manifest, key)]


def _package_of(name: str) -> str:
    return "/".join(name.split("/")[: 2 if name.startswith("@") else 1])


def _is_there(name: str, importer: str, tree: Tree) -> bool:
    folder = join(folder_of(importer), name)
    if join(folder, _MANIFEST) in tree:
        return not _lacks_entry(folder, tree)
    return bool(resolve(name, importer, tree)) or tree.is_folder(folder)


def _lacks_entry(folder: str, tree: Tree) -> bool:
    manifest = JSON.read(join(folder, _MANIFEST), tree)
    entries = re.findall(r"'([^'*]+)'", str([manifest.get("exports") or manifest.get("main")]))
    code = [each for each in entries if each.endswith(SUFFIXES) and ".d." not in each] or [manifest.get("main")]
    return any(isinstance(each, str) and not resolve(f"./{each}", join(folder, _MANIFEST), tree) for each in code)


def _maps_names_to_source(folders: set[str], tree: Tree) -> bool:
    """Whether the runner's config may send the name of a package to its source, so that no build is needed."""
    configs = (path for path in tree.files if _RUNNER_CONFIG.search(path) and folder_of(path) in folders)
    in_manifests = (str(table(JSON.read(join(each, _MANIFEST), tree), "jest")) for each in folders)
    return any(map(_READS_SOURCE.search, (*map(tree.text, configs), *in_manifests)))
