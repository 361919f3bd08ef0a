"""Gathers what a change does to the source of the tests."""

from typing import Any

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.edits import ChangedTests, EditedTests, Edits, GainedImports, SourceTest, Versions
from bondsmith.facts.needs import OfChange, OfGateChange
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.split import Split, Suite
from bondsmith.git.trees import SYMLINK
from bondsmith.runners.kinds.places import MARKUP, Places
from bondsmith.runners.tree import Tree, folder_of, join

MAX_DIFFED_BYTES = 256 * 2**10
MAX_DIFFED_FILES = 500


class SplitOf(OfChange[Split]):
    """A change, split into tests and code. No verb asks for it: the gatherers of one change share it."""


@gathers(SplitOf)
async def split_of(need: SplitOf, sources: Sources) -> Split:
    store = sources.stores[need.repo]
    changes = await store.changes(need.old, need.new)
    renames = {change.old: change.new for change in changes if change.old and change.new and change.old != change.new}
    return await in_thread(Split, Suite(sources.scope.repos[need.repo].config), store, need.old, need.new, renames)


async def split_for(need: OfChange[Any] | OfGateChange[Any], sources: Sources) -> Split:
    return await fact(SplitOf(need.repo, need.old, need.new), sources)


@gathers(ChangedTests)
async def changed_tests(need: ChangedTests, sources: Sources) -> dict[str, Versions]:
    return await in_thread(_changed_tests, await split_for(need, sources))


def _changed_tests(split: Split) -> dict[str, Versions]:
    moves = {path: pair for pair in split.moves.items() for path in pair}

    def versions(index: int, old: str, new: str) -> Versions:
        texts = (shown(split.old, old), shown(split.new, new)) if index < MAX_DIFFED_FILES else ()
        return Versions(old, new, *texts)

    return {path: versions(index, *moves.get(path, (path, path))) for index, path in enumerate(split.changed_tests)}


def shown(tree: Tree, path: str) -> str:
    """Returns a file's text, for a diff."""
    content = tree.read(path) or b""
    if len(content) > MAX_DIFFED_BYTES or b"\0" in content:
        return f"({len(content)} bytes, not shown)"
    return content.decode(errors="replace")


@gathers(EditedTests)
async def edited_tests(need: EditedTests, sources: Sources) -> Edits:
    split = await split_for(need, sources)

    def written(tree: Tree) -> tuple[SourceTest, ...]:
        paths = (*split.test_files, *split.mixed_files)
        return tuple(each for path in paths for each in split.suite.runners[need.gate].declared(path, tree))

    def edits() -> Edits:
        knows_languages = all(runner.suffixes for runner in split.suite.runners.values())
        places = Places(split.new)
        code = (path for path in split.code_files if not path.endswith(MARKUP))
        unread = tuple(path for path in code if knows_languages and not (split.suite.readers(path) or places.of(path)))
        return Edits(written(split.old), written(split.new), frozenset(split.mixed_files), unread)

    return await in_thread(edits)


@gathers(GainedImports)
async def gained_imports(need: GainedImports, sources: Sources) -> tuple[tuple[str, str], ...]:
    return await in_thread(_gained_imports, await split_for(need, sources))


def _gained_imports(split: Split) -> tuple[tuple[str, str], ...]:
    sources_of = {target: source for source, target in split.renames.items()}
    gained = []
    for path in (path for path in split.code_files if path in split.new):
        if tests := _imported_tests(split, path, split.new_commit, split.new):
            before = _imported_tests(split, sources_of.get(path, path), split.old_commit, split.old)
            gained += [(path, test) for test in sorted(tests - before)]
    return tuple(gained)


def _imported_tests(split: Split, path: str, commit: str, tree: Tree) -> set[str]:
    """Returns the test files that a file imports. A symbolic link imports what it points at."""
    if not (entry := split.store.entry(commit, path)):
        return set()
    if entry.mode == SYMLINK:
        used = {join(folder_of(path), tree.text(path))} if split.suite.readers(path) else set()
    else:
        used = {file for runner in split.suite.readers(path) for file in runner.imports(path, tree)}
    return set(filter(split.suite.is_test, used))
