"""Composes the two trees that no commit has: new tests on old code, and old tests on new code."""

from collections.abc import Collection, Iterable

from bondsmith.evidence.git.store import Entry
from bondsmith.evidence.git.trees import FOLDER
from bondsmith.evidence.runners.port import Regions
from bondsmith.evidence.square.split import Split

Overrides = dict[str, Entry | bytes | None]


async def new_tests_on_old_code(split: Split) -> str:
    overrides: Overrides = {path: _file(split, split.new_commit, path) for path in split.test_files}
    for (old, new), regions in split.mixed.items():
        overrides[old] = _blend(regions, split.old.read(old), split.new.read(new))
    return await split.store.compose(split.old_commit, overrides)


async def old_tests_on_new_code(split: Split, as_new: Collection[str]) -> str:
    """The files `as_new` keep their new form."""
    # A module that moved from the code in among the tests stays, since the old tests' imports follow it there.
    stay = {*as_new, *split.renames.values()}
    paths = [path for path in split.test_files if path not in stay]
    overrides: Overrides = dict.fromkeys(paths)
    overrides.update(_followed(split, path) for path in paths if path in split.old)
    for (old, new), regions in split.mixed.items():
        if {old, new}.isdisjoint(as_new):
            overrides[new] = _blend(regions, split.new.read(new), split.old.read(old))
    return await split.store.compose(split.new_commit, overrides)


def _followed(split: Split, path: str) -> tuple[str, Entry | bytes | None]:
    """An old test file, with its imports following the renamed modules."""
    for runner in split.suite.runners.values() if split.renames else ():
        followed = runner.follow(path, split.renames, split.old, split.new)
        if followed != (path, split.old.read(path) or b""):
            return followed
    return path, _file(split, split.old_commit, path)


def _file(split: Split, commit: str, path: str) -> Entry | None:
    """None also where the path is a folder in this commit, and a file only in the other."""
    entry = split.store.entry(commit, path)
    return entry if entry and entry.mode != FOLDER else None


def _blend(regions: Iterable[Regions], code: bytes | None, tests: bytes | None) -> bytes | None:
    for each in regions:
        code = each.blend(code, tests)
    return code


def place_of(split: Split, path: str) -> str:
    """Where a file with old tests is among the new code."""
    if path in split.test_files and path in split.old:
        return _followed(split, path)[0]
    return split.renames.get(path, path)
