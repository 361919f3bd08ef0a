"""Gathers the shortcuts and marks that a change adds, by reading its source."""

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.shortcuts import Added, AddedShortcuts, AlwaysEqual, Shortcut
from bondsmith.gather.edits import split_for
from bondsmith.gather.sources import Sources, gathers
from bondsmith.runners.shortcuts.change import Change


@gathers(AddedShortcuts)
async def added_shortcuts(need: AddedShortcuts, sources: Sources) -> Added:
    change = await _change(need, sources)
    return await in_thread(lambda: Added(change.shortcuts(), change.marks(), change.unread()))


@gathers(AlwaysEqual)
async def always_equal(need: AlwaysEqual, sources: Sources) -> tuple[Shortcut, ...]:
    return await in_thread((await _change(need, sources)).equalities)


async def _change(need: AddedShortcuts | AlwaysEqual, sources: Sources) -> Change:
    split = await split_for(need, sources)
    return Change(split.old, split.new, split.code_files, split.test_files, split.moves)
