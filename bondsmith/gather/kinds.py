"""Gathers the kind of a change, and the run for a red where that kind needs one."""

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.kinds import ChangeKind, KindOfChange
from bondsmith.facts.needs import MissingFact
from bondsmith.facts.results import GateResult
from bondsmith.facts.runs import RedOnOldCode, RunForRed
from bondsmith.gather.edits import split_for
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.split import Split


@gathers(KindOfChange)
async def kind_of_change(need: KindOfChange, sources: Sources) -> ChangeKind:
    return await in_thread(_kind, await split_for(need, sources))


def _kind(split: Split) -> ChangeKind:
    from bondsmith.runners.kinds.change import Diff, kind_of  # which only `check` and `verify` have to load

    changed = (*split.code_files, *split.test_files)
    before, after = split.store.files(split.old_commit), split.store.files(split.new_commit)
    pairs = ((path, split.moves.get(path, path)) for path in changed if path in before)
    new_modes = {new for old, new in pairs if new in after and before[old].mode != after[new].mode}
    return kind_of(Diff(split.old, split.new, changed, split.moves, new_modes, split.suite.is_test))


@gathers(RunForRed)
async def run_for_red(need: RunForRed, sources: Sources) -> GateResult:
    kind = KindOfChange(need.repo, need.old, need.new)
    if sources.scope.kind_from_diff and not (await fact(kind, sources)).needs_red:
        raise MissingFact("a run that this change does not need")
    return await fact(RedOnOldCode(*need.change), sources)
