"""Gathers what a change does to the source of the tests."""

from bondsmith.facts.edits import ChangedTests, EditedTests, Edits, GainedImports, OfChange, SourceTest, Versions
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.split import Split, Suite
from bondsmith.git.trees import SYMLINK
from bondsmith.runners.tree import Tree, folder_of, join

MAX_DIFFED_BYTES = 256 * 2**10
MAX_DIFFED_FILES = 500


class SplitOf(OfChange[Split]):
    """No verb asks for it: it is what the gatherers of one change share."""


@gathers(SplitOf)
async def split_of(need: SplitOf, sources: Sources) -> Split:
    store = sources.stores[need.repo]
    changes = await store.changes(need.old, need.new)
    renames = {change.old: change.new for change in changes if change.old and change.new and change.old != change.new}
    return Split(Suite(sources.scope.repos[need.repo].config), store, need.old, need.new, renames)


@gathers(ChangedTests)
async def changed_tests(need: ChangedTests, sources: Sources) -> dict[str, Versions]:
    split = await fact(SplitOf(need.repo, need.old, need.new), sources)
    moves = {path: pair for pair in split.moves.items() for path in pair}

    def versions(index: int, old: str, new: str) -> Versions:
        texts = (_shown(split.old, old), _shown(split.new, new)) if index < MAX_DIFFED_FILES else ()
        return Versions(old, new, *texts)

    return {path: versions(index, *moves.get(path, (path, path))) for index, path in enumerate(split.changed_tests)}


def _shown(tree: Tree, path: str) -> str:
    content = tree.read(path) or b""
    if len(content) > MAX_DIFFED_BYTES or b"\0" in content:
        return f"({len(content)} bytes, not shown)"
    return content.decode(errors="replace")


@gathers(EditedTests)
async def edited_tests(need: EditedTests, sources: Sources) -> Edits:
    split = await fact(SplitOf(need.repo, need.old, need.new), sources)

    def written(tree: Tree) -> tuple[SourceTest, ...]:
        paths = (*split.test_files, *split.mixed_files)
        return tuple(each for path in paths for each in split.suite.written(need.gate, path, tree))

    return Edits(written(split.old), written(split.new), frozenset(split.mixed_files))


@gathers(GainedImports)
async def gained_imports(need: GainedImports, sources: Sources) -> tuple[tuple[str, str], ...]:
    split = await fact(SplitOf(need.repo, need.old, need.new), sources)
    sources_of = {target: source for source, target in split.renames.items()}
    gained = []
    for path in (path for path in split.code_files if path in split.new):
        if tests := _imported_tests(split, path, split.new_commit, split.new):
            before = _imported_tests(split, sources_of.get(path, path), split.old_commit, split.old)
            gained += [(path, test) for test in sorted(tests - before)]
    return tuple(gained)


def _imported_tests(split: Split, path: str, commit: str, tree: Tree) -> set[str]:
    """A symbolic link counts as an import of what it points at."""
    if not (entry := split.store.entry(commit, path)):
        return set()
    if entry.mode == SYMLINK:
        used = {join(folder_of(path), tree.text(path))} if split.suite.readers(path) else set()
    else:
        used = {file for runner in split.suite.readers(path) for file in runner.imports(path, tree)}
    return set(filter(split.suite.is_test, used))
