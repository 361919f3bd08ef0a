"""Finds who is given something of a file on the tests' side: by an import, by reading its folder, or by convention."""

import posixpath
import re
from collections.abc import Collection, Iterator

from bondsmith.runners.languages.javascript.source import SUFFIXES, resolve
from bondsmith.runners.paths import is_sample
from bondsmith.runners.syntax import quoted_words
from bondsmith.runners.tree import Tree, folder_of, parents

_SNAPSHOT = re.compile(r"(.*/)?__snapshots__/([^/]+)\.snap|(.+)\.snapshot")
_FOR_ALL_TESTS = re.compile(r"(^|/)((__mocks__|__fixtures__|node_modules|setup|support)/|\.[^/]+$)|\.config\.\w+$")
_IMPORT = re.compile(r"""(?:\bfrom|\bimport|\brequire(?:Actual)?|\bimportActual)\s*\(?\s*["'`]([^"'`\s]+)["'`]""")
_LOADS_BY_PATTERN = re.compile(rb"import\.meta\.glob|require\.context|require-?(?i:dir|all)")
_LISTS_A_FOLDER = re.compile(rb"readdir|opendir|[gG]lob(?!al)")
_OWN_FOLDER = re.compile(rb"""__dirname|import\.meta|['"`]\./?['"`*]""")
_LOADS_BY_VALUE = re.compile(rb"""\b(require|import)\b(?!\s*\(\s*(['"])[^'"]*\2\s*\)|\.|\s+[\w{*'"]|[{*'"])""")


def owner_of_snapshot(path: str) -> str:
    """The test file that jest, vitest or node would compare with this file. Empty if it is no snapshot."""
    found = _SNAPSHOT.fullmatch(path)
    return found[3] or (found[1] or "") + found[2] if found else ""


def is_for_all_tests(path: str) -> bool:
    """Whether its place or name is that of a mock, a fixture, set-up or config, whatever it holds."""
    return is_sample(path) or bool(_FOR_ALL_TESTS.search(path))


def named_files(path: str, tree: Tree) -> Iterator[str]:
    """The source files that a file imports, found without parsing it."""
    found = (resolve(name, path, tree) for name in set(_IMPORT.findall(tree.text(path))))
    return (each for each in found if each and each.endswith(SUFFIXES))


def loaders_of(path: str, test_side: Collection[str], tree: Tree) -> Iterator[str]:
    """Yields the files that may load or read this one, of those on the tests' side and in the folders around it."""
    folders, stem = set(parents(path)), _stem(posixpath.basename(path))
    around = (each for each in tree.files if each.endswith(SUFFIXES) and folder_of(each) in folders)
    name = (posixpath.basename(folder_of(path)) if stem == "index" else stem).encode(errors="replace")
    tests = set(test_side)
    for each in {*tests, *around} - {path}:
        may_name = name in tree.source(each) or (stem == "index" and folder_of(each).startswith(folder_of(path)))
        names = may_name and _names(each, path, tree)
        if names or _looks_in(each, folder_of(path), tree, reads_data=each in tests):
            yield each


def _names(user: str, path: str, tree: Tree) -> bool:
    """Whether it has a string that may lead to the file: in an import, or as a path to read or to start.

    A runner may prefer another suffix than `resolve` does, or know an alias that it does not.
    """
    name = posixpath.basename(path)
    for word in quoted_words(tree.text(user)):
        if found := resolve(word, user, tree):
            if _stem(found) == _stem(path):
                return True
        elif word == name or word.endswith(f"/{name}") or (word[0] in "@~#$" and word.endswith(f"/{_stem(name)}")):
            return True
    return False


def _stem(path: str) -> str:
    return path.rpartition(".")[0]


def _looks_in(user: str, folder: str, tree: Tree, *, reads_data: bool) -> bool:
    """Whether it may take files of this folder without naming them: as modules, or with `reads_data` in any way."""
    source = tree.source(user)
    by_pattern, lists = _LOADS_BY_PATTERN.search(source), _LISTS_A_FOLDER.search(source)
    if not (by_pattern or reads_data or (lists and _LOADS_BY_VALUE.search(source))):
        return False
    name = re.escape(posixpath.basename(folder).encode(errors="replace"))
    if (by_pattern or lists) and ((folder_of(user) == folder and _OWN_FOLDER.search(source)) or b"**/*" in source):
        return True
    takes = by_pattern or lists or b"readFile" in source or _LOADS_BY_VALUE.search(source)
    return bool(takes and re.search(rb"""['"`/]%s(/?['"`]|/[*$])""" % name, source))
