"""Tells a Gate's script from the code under test, which a Gate may start in the same way.

All of it is read from the old tree, so that a change cannot make code of a script by importing it.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from bondsmith.runners.languages.javascript import source as javascript
from bondsmith.runners.languages.python.imports import Importer
from bondsmith.runners.paths import in_test_folder
from bondsmith.runners.tables import JSON, TOML, table
from bondsmith.runners.tree import Tree, folder_of, join, parents

SOURCES = (".py", *javascript.SUFFIXES)
_SCRIPT_FOLDERS = frozenset(
    {"scripts", "script", "tools", "devtools", "dev", "ci", "hack", "checks", "lint", "xtask", "test", "tests"}
)
_SCRIPT_NAME = re.compile(
    r"(?i)(^|[-_.])(\w*lint(er)?|(type)?check(s|er)?|(run)?tests?|verify|validate|gates?|ci|qa|format|fmt|style"
    r"|audit|smoke|guard)($|[-_.])"
)
_CODE_FOLDERS = frozenset({"src", "lib", "app", "cmd", "pkg", "internal"})
_PROGRAM_NAMES = frozenset({"app", "main", "cli", "server", "index", "__main__"})
_TESTS_ITSELF = re.compile(r"(--?)?self[-_]?(test|check)s?|--(version|help|doctest)")


class Standing(IntEnum):
    """How sure it is that a file has a say in a Gate's verdict, and is not what the Gate is about."""

    CODE = 0
    LIKELY = 1
    SURE = 2


@dataclass(frozen=True)
class Use:
    """How a Gate comes to run a file."""

    by: str = ""  # the program that starts or imports it; empty for the Gate's own command and its recipes
    arguments: tuple[str, ...] = ()


def is_plainly_code(path: str, use: Use, tree: Tree) -> bool:
    """Whether a file is code by its place or its arguments, which takes no search of the tree."""
    if any(map(_TESTS_ITSELF.fullmatch, use.arguments)):
        return True
    return not _looks_like_a_script(path, use) and _is_placed_as_code(path, tree)


def standing_of(path: str, use: Use, tree: Tree, scripts: Iterable[str]) -> Standing:
    """Judges a file that is not plainly code. `scripts` are all that the Gate runs."""
    looks_like_one = _looks_like_a_script(path, use)
    if path not in tree:
        return Standing.LIKELY
    if _is_used_as_code(path, tree, set(scripts)) or (not _in_script_folder(path) and _is_placed_as_code(path, tree)):
        return Standing.LIKELY if looks_like_one else Standing.CODE
    if looks_like_one or _has_script_name(path) or not use.by:
        return Standing.SURE
    return Standing.LIKELY


def imported_by(path: str, tree: Tree) -> Iterable[str]:
    if path.endswith(".py"):
        return Importer(path, tree).files()
    return javascript.imports(path, tree) if path.endswith(javascript.SUFFIXES) else ()


def stem_of(path: str) -> str:
    """Returns the name by which a module is imported."""
    return re.sub(r"/(index|__init__|__main__)\.\w+$", "", path).rpartition("/")[2].partition(".")[0]


def _looks_like_a_script(path: str, use: Use) -> bool:
    """Goes by a name only where the Gate itself runs the file: code has its `format.py` and `validate.js` too."""
    is_helper = path.endswith(".sh") and bool(use.by) and "test" not in use.by
    return _in_script_folder(path) or is_helper or (_has_script_name(path) and not use.by)


def _in_script_folder(path: str) -> bool:
    folders = path.split("/")[:-1]
    own = next((each for each in folders if each in _SCRIPT_FOLDERS or each in _CODE_FOLDERS or each[0] == "."), None)
    return own is not None and own not in _CODE_FOLDERS


def _has_script_name(path: str) -> bool:
    return bool(_SCRIPT_NAME.search(stem_of(path)))


def _is_placed_as_code(path: str, tree: Tree) -> bool:
    in_package = path.endswith(".py") and join(folder_of(path), "__init__.py") in tree
    is_program = path.rpartition("/")[2].partition(".")[0] in _PROGRAM_NAMES
    return in_package or is_program or not _CODE_FOLDERS.isdisjoint(path.split("/")[:-1]) or _is_shipped(path, tree)


def _is_shipped(path: str, tree: Tree) -> bool:
    """Whether a manifest names it as a program, or as the package itself."""
    for folder in parents(path):
        package = JSON.read(join(folder, "package.json"), tree)
        named = [package.get("main"), package.get("bin"), *table(package, "bin").values()]
        project = table(TOML.read(join(folder, "pyproject.toml"), tree), "project")
        modules = [project.get("name"), *table(project, "scripts").values()]
        named += [f"{each.partition(':')[0].replace('-', '_')}.py" for each in modules if isinstance(each, str)]
        if any(join(folder, each) == path for each in named if isinstance(each, str)):
            return True
    return False


def _is_used_as_code(path: str, tree: Tree, scripts: set[str]) -> bool:
    """Whether other source imports it, or a test names it, as one that starts it would."""
    stem, name = (each.encode(errors="replace") for each in (stem_of(path), path.rpartition("/")[2]))
    for other in (each for each in tree.under(".", SOURCES) if each not in scripts):
        is_test = in_test_folder(other) or "test" in other.rpartition("/")[2]
        if (_in_script_folder(other) and not is_test) or stem not in (source := tree.source(other)):
            continue
        if path in imported_by(other, tree) or (is_test and re.search(rb"[\"'/]%s[\"']" % re.escape(name), source)):
            return True
    return False
