"""Gathers the shortcuts and marks that a change adds, by reading its source."""

from typing import TYPE_CHECKING

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.shortcuts import Added, AddedShortcuts, AlwaysEqual, Shortcut
from bondsmith.gather.edits import split_for
from bondsmith.gather.sources import Sources, gathers
from bondsmith.gather.split import Split

if TYPE_CHECKING:
    from bondsmith.runners.shortcuts.change import Change


@gathers(AddedShortcuts)
async def added_shortcuts(need: AddedShortcuts, sources: Sources) -> Added:
    return await in_thread(_added, await split_for(need, sources))


def _added(split: Split) -> Added:
    change = _change(split)
    return Added(change.shortcuts(), change.marks(), change.unread())


@gathers(AlwaysEqual)
async def always_equal(need: AlwaysEqual, sources: Sources) -> tuple[Shortcut, ...]:
    split = await split_for(need, sources)
    return await in_thread(lambda: _change(split).equalities())


def _change(split: Split) -> "Change":
    from bondsmith.runners.shortcuts.change import Change  # so that it loads while the Gates run, and not before

    return Change(split.old, split.new, [*split.code_files, *split.test_files], split.moves, split.suite.is_test)
