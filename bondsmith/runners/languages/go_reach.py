"""Which of a package's tests a change to one of its test files can reach, as they are compiled, loaded and run."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from bondsmith.runners.languages.go_packages import TEST, Declaration, Packages
from bondsmith.runners.languages.go_state import leaves_or_meets_state, leaves_state, loads_quietly
from bondsmith.runners.syntax import normalized
from bondsmith.runners.tree import Tree, folder_of

_HEADER = re.compile(r"^\s*(?://go:\w+|// ?\+build|package) .*", re.M)
_FOR_THE_PROGRAM = re.compile(r"//go:(debug|linkname) .*")
_CONSTRAINED = re.compile(r"^(//go:|// ?\+)build ", re.M)
_MAYBE_LEFT_OUT = re.compile(
    r"(^|/)[_.][^/]*$|_(aix|android|darwin|dragonfly|\w+bsd|illumos|ios|js|linux|plan9|solaris|wasip1|windows|zos"
    r"|386|amd64|arm\d*|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm)(_test)?\.go$"
)
_WRITES_FILES = re.compile(
    r"\b(os|ioutil)\.(WriteFile|Create|OpenFile|Mkdir(All)?|Remove(All)?|Rename|Symlink|Link|Chmod|Truncate|CopyFS)\b"
)
_TEMPORARY = re.compile(r"Temp(Dir|File)|(Mkdir|Create)Temp")
_FORGES_RESULTS = re.compile(r"--- (PASS|SKIP)|\\x16|\\026")


class ChangedFile:
    """A `_test.go` file of either tree."""

    def __init__(self, path: str, old: Packages, new: Packages) -> None:
        self._path, self._folder, self._old, self._new = path, folder_of(path), old, new

    def package(self) -> set[str]:
        return {*self._old.test_files(self._folder), *self._new.test_files(self._folder)}

    def writes_files(self) -> bool:
        """Whether it has gained or lost a test that leaves files, where the tests of any package could find them."""
        texts = (each.text for side in (self._old, self._new) for each in self._changed(side))
        return any(_WRITES_FILES.search(each) and not _TEMPORARY.search(each) for each in texts)

    def users(self) -> set[str]:
        """The test files that are given something of the change."""
        if self._changes_the_program():
            return self.package()
        return {self._path, *(each.file for _, affected in self._affected for each in affected)}

    def shares_state(self) -> bool:
        """Whether the changed tests, in either form and on the new code, could have a hand in another's result."""
        if any(_FORGES_RESULTS.search(each.text) for each in self._changed(self._new)):
            return True
        if not all(loads_quietly(package) or self._is_loaded_anyway(package) for _, package in self._changed_imports):
            return True
        # The new form runs among all the others, at HEAD. The old one would run alone, and so must not meet any either.
        (old, old_tests), (new, new_tests) = self._affected
        return leaves_or_meets_state(old_tests, old) or leaves_state(new_tests, new)

    def _changes_the_program(self) -> bool:
        """Whether the package's code, or what runs before its tests, is another for the change."""
        sides = (self._old, self._new)
        if not all(side.is_readable(path) for side in sides for path in side.test_files(self._folder)):
            return True
        before, after = (_FOR_THE_PROGRAM.findall(side.tree.text(self._path)) for side in sides)
        if before or after or any(name in ("_", ".") for name, _ in self._changed_imports):
            return True
        for side, affected in self._affected:
            if any(not each.file.endswith(TEST) or {"init", "TestMain"} & {*each.names} for each in affected):
                return True
            if leaves_state([each for each in affected if each.node.type == "var_spec"], side):
                return True
        return False

    @cached_property
    def _affected(self) -> list[tuple[Packages, list[Declaration]]]:
        """For the old tests and the new, both beside the new code: what changed, and all that uses it at any remove."""
        sides = (Packages(_tests_beside_code(self._old.tree, self._new.tree)), self._new)
        names = {name for side in sides for each in self._changed(side) for name in each.names}
        return [(side, _with_users(self._changed(side), names, self._folder, side)) for side in sides]

    def _changed(self, side: Packages) -> list[Declaration]:
        """Tests run in the order of the source, so all have changed if any has moved past another."""
        before, after = self._forms
        kept = set(before) & set(after)
        if [each for each in before if each in kept] != [each for each in after if each in kept]:
            kept = set()
        forms = after if side is self._new else before
        return [each for each, form in zip(side.declarations(self._path), forms, strict=True) if form not in kept]

    @cached_property
    def _forms(self) -> tuple[list[str], list[str]]:
        return list(_forms(self._path, self._old)), list(_forms(self._path, self._new))

    @cached_property
    def _changed_imports(self) -> set[tuple[str, str]]:
        before, after = (set(side.imports(self._path)) for side in (self._old, self._new))
        headers = {_header(self._path, side) for side in (self._old, self._new)}
        return before ^ after if len(headers) == 1 else before | after

    def _is_loaded_anyway(self, package: str) -> bool:
        """Whether it is the package under test, or is imported by a file that is always built, on both sides."""
        new = self._new
        others = (
            path
            for path in new.files(self._folder)
            if not (_MAYBE_LEFT_OUT.search(path) or _CONSTRAINED.search(new.tree.text(path)))
            and (not path.endswith(TEST) or self._old.tree.read(path) == new.tree.read(path))
        )
        imported = (each for path in others for _, each in new.imports(path))
        return new.modules.folder(package) == self._folder or package in imported


def _header(path: str, side: Packages) -> str:
    return " ".join(_HEADER.findall(side.tree.text(path)))


def _forms(path: str, side: Packages) -> Iterator[str]:
    """Yields all that gives each declaration of a file its meaning."""
    header = _header(path, side)
    for each in side.declarations(path):
        imports = sorted(pair for pair in each.imports.items() if f"{pair[0]}." in each.text)
        is_example = each.text.startswith("func Example")  # its comments hold what it expects
        yield f"{header} {imports} {each.text if is_example else normalized(each.node)}"


def _with_users(changed: Iterable[Declaration], names: Iterable[str], folder: str, side: Packages) -> list[Declaration]:
    """Adds what has one of the names, as code does whose builtin is shadowed, or whose type has gained a method."""
    found, waiting = dict.fromkeys(changed), sorted(set(names) - {"_"})
    for name in waiting:
        for each in side.near(name, folder):
            if each not in found and each.uses(name):
                found[each] = None
                if not each.file.endswith(TEST):
                    return list(found)
                waiting += [other for other in each.names if other not in (*waiting, "_")]
    return list(found)


def _tests_beside_code(tests: Tree, code: Tree) -> Tree:
    files = {*tests.under(".", (TEST,)), *(path for path in code.files if not path.endswith(TEST))}
    return Tree(files, lambda path: (tests if path.endswith(TEST) else code).read(path))
