"""Whether one test of a target could leave anything in their process for another.

It cannot if no source that the target is built from has a `static` that can change or a call that sets something up for
the process, and the changed tests use no crate from elsewhere but those that are known to keep nothing.
"""

import re
from collections.abc import Iterable, Iterator

from bondsmith.runners.languages.rust.targets import Target, Targets
from bondsmith.runners.tables import TOML, Data, table

_STATIC = re.compile(r"(?<!')\bstatic\s+(mut\s+|ref\s+)?[$\w]+\s*:([^=]*)=")
_UNCHANGING = re.compile(
    r"[iu](\d+|size)|f\d\d|bool|char|str|static|String|Vec|Option|(Hash|BTree)(Map|Set)|Lazy(Lock)?|Regex|Duration"
    r"|std|sync|collections|regex|once_cell|\d+|[A-Z_]{2,}"
)
_SETS_UP = re.compile(
    r"\b(set_var|remove_var|set_current_dir|(set|take)_hook|try_init|build_global|install_default|from_raw_fd|dotenv)\b"
    r"|\b[a-z_\d]+::(set_\w+|init(_\w+)?|install\w*|register\w*)\s*\(|\.init\(\)|\blibc::|\bextern\s+\"|\.\.\. ok"
)
_STATELESS = re.compile(
    r"anyhow|approx|assert_matches|expect_test|hex|indoc|insta|itertools|pretty_assertions|proptest|quickcheck|regex"
    r"|rstest|serde|serde_json|tempfile|test_case|thiserror|tokio"
)
_DEPENDENCIES = ("dependencies", "dev-dependencies")


def shares_state(target: Target, tests: Iterable[str], targets: Targets) -> bool:
    """`tests` is the source of the files with the changed tests."""
    tree, libraries = targets.tree, {each.package: each for each in targets.all if each.kind == "lib"}
    built = [target, *([libraries[target.package]] if target.package in libraries else [])]
    for each in built:
        used = (libraries[name] for name in _dependencies(each, targets).values() if name in libraries)
        built += [library for library in dict.fromkeys(used) if library not in built]
    files = {place.file for each in built for place in targets.places_in(each)}
    files.update(path for each in built for path in targets.unplaced_beside(each))
    if any(tree.source(path) != tree.read(path) or _has_state(tree.text(path)) for path in files):
        return True
    foreign = {name for name, package in _dependencies(target, targets).items() if package not in libraries}
    return not all(_STATELESS.fullmatch(name) for each in tests for name in foreign & {*re.findall(r"\w+", each)})


def _has_state(source: str) -> bool:
    code = re.sub(r"(?m)^\s*//.*", "", source)
    for found in _STATIC.finditer(code):
        if (found[1] or "").startswith("mut") or not all(map(_UNCHANGING.fullmatch, re.findall(r"\w+", found[2]))):
            return True
    return bool(_SETS_UP.search(code))


def _dependencies(target: Target, targets: Targets) -> dict[str, str]:
    """Maps the name that its source has for each to that of the package."""
    tables = _tables(TOML.read(target.manifest, targets.tree))
    return {name.replace("-", "_"): str(table(each, name).get("package", name)) for each in tables for name in each}


def _tables(manifest: Data) -> Iterator[Data]:
    platforms = table(manifest, "target")
    for holder in (manifest, *(table(platforms, name) for name in platforms)):
        yield from (table(holder, key) for key in _DEPENDENCIES)
