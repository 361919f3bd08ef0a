"""Describes the two trees that no commit has: new tests on old code, and old tests on new code."""

from collections.abc import Collection, Iterable

from bondsmith.facts.results import unloaded, within
from bondsmith.facts.runs import CanaryRun
from bondsmith.facts.selector import TestSelector
from bondsmith.gather.split import Split
from bondsmith.git.trees import FOLDER, TreeEntry
from bondsmith.runners.paths import matches
from bondsmith.runners.port import Regions, Runner
from bondsmith.runners.tree import folder_of

Overrides = dict[str, TreeEntry | bytes | None]


def new_tests_on_old_code(split: Split) -> Overrides:
    """Returns what to lay over the old commit."""
    overrides: Overrides = {path: file_at(split, split.new_commit, path) for path in split.test_files}
    for (old, new), regions in split.mixed.items():
        overrides[old] = _blend(regions, split.old.read(old), split.new.read(new))
    return overrides


def new_manifests(split: Split, runner: Runner) -> Overrides:
    """Returns what else a new package's tests need to run on the old commit: the settings in its folder."""
    added = (path for path in split.code_files if path not in split.old and folder_of(path) == runner.gate.cwd)
    return {path: file_at(split, split.new_commit, path) for path in added if not path.endswith(runner.suffixes)}


def old_tests_on_new_code(split: Split, as_new: Collection[str]) -> Overrides:
    """Returns what to lay over the new commit. The files `as_new` keep their new form."""
    # A module that moved from the code in among the tests stays, since the old tests' imports follow it there.
    stay = {*as_new, *split.renames.values()}
    paths = [path for path in split.test_files if path not in stay]
    overrides: Overrides = dict.fromkeys(paths)
    overrides.update(_followed(split, path) for path in paths if path in split.old)
    for (old, new), regions in split.mixed.items():
        if {old, new}.isdisjoint(as_new):
            overrides[new] = _blend(regions, split.new.read(new), _followed_content(split, old))
    return overrides


def _followed(split: Split, path: str) -> tuple[str, TreeEntry | bytes | None]:
    """Returns an old test file's new place and content, with its imports following the renamed modules."""
    return _follow(split, path) or (path, file_at(split, split.old_commit, path))


def _followed_content(split: Split, path: str) -> bytes | None:
    return followed[1] if (followed := _follow(split, path)) else split.old.read(path)


def _follow(split: Split, path: str) -> tuple[str, bytes] | None:
    for runner in split.suite.runners.values() if split.renames_anything and path in split.old else ():
        followed = runner.follow(path, split.renames, split.old, split.new)
        if followed != (path, split.old.read(path) or b""):
            return followed
    return None


def file_at(split: Split, commit: str, path: str) -> TreeEntry | None:
    """Returns the file at a path. None also where it is a folder in this commit, and a file only in the other."""
    entry = split.store.entry(commit, path)
    return entry if entry and entry.mode != FOLDER else None


def _blend(regions: Iterable[Regions], code: bytes | None, tests: bytes | None) -> bytes | None:
    for each in regions:
        code = each.blend(code, tests)
    return code


def place_of(split: Split, path: str) -> str:
    """Returns where a file with old tests is among the new code."""
    if path in split.test_files and path in split.old:
        return _followed(split, path)[0]
    return split.renames.get(path, path)


def allowed_data(split: Split, allowed: TestSelector) -> frozenset[str]:
    """Returns the allowed data files, such as expected output. Source and config could affect other tests too."""
    config = tuple(pattern for runner in split.suite.runners.values() for pattern in runner.config_paths)
    return frozenset(
        path
        for path in split.test_files
        if allowed.file(path) and not split.suite.readers(path) and not matches(config, path)
    )


def allowed_unloadable(split: Split, gate: str, run: CanaryRun, allowed: TestSelector) -> frozenset[str]:
    """Returns the files whose allowed tests no longer load, or end the run, and would take the others with them."""
    cut_short = run.files and not run.canary
    broken = [""] if cut_short else [test.file for test in unloaded(run.result.tests)]
    changed = [path for path in (*split.test_files, *split.mixed_files) if any(within(path, each) for each in broken)]
    return frozenset(path for path in changed if allowed.file(path) or _only_allowed_edits(split, gate, path, allowed))


def _only_allowed_edits(split: Split, gate: str, path: str, allowed: TestSelector) -> bool:
    old, new = (split.suite.runners[gate].declared(path, tree) for tree in (split.old, split.new))
    forms = {each.name: (each.head, each.body) for each in new}
    edited = [each.function for each in old if (each.head, each.body) != forms.get(each.name)]
    return bool(edited) and all(map(allowed.function, edited))
