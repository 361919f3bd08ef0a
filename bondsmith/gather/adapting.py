"""Finds out whether a library's new commit has broken a repo, so that its baseline is the run with the earlier one.

Only that baseline has the earlier commit. Every other run of the proof has the new one, so a test is red only if it
fails without the repo's own change, and no run is narrowed or deduced from a run with the other commit.
"""

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.needs import OfGateCommit
from bondsmith.facts.results import GateResult, failures, id_of, passes
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.tree_runs import TreeRun


class BeforeBreaking(OfGateCommit[GateResult | None]):
    """The run on a commit with its libraries as they were. None unless it does better so than with them as they are."""


@gathers(BeforeBreaking)
async def before_breaking(need: BeforeBreaking, sources: Sources) -> GateResult | None:
    if not await moved_libraries(need.repo, sources):
        return None
    tree = await in_thread(sources.stores[need.repo].tree, need.commit)
    if (now := await fact(TreeRun(need.repo, need.gate, tree), sources)).passed:
        return None
    before = await fact(TreeRun(need.repo, need.gate, tree, earlier_libraries=True), sources)
    return before if _is_better(before, now) else None


async def moved_libraries(repo: str, sources: Sources) -> list[str]:
    """Names the libraries that are at another commit than the repo's base last passed with."""
    libraries = sources.scope.libraries
    moved = {name for name, commit in libraries.before.get(repo, {}).items() if commit != libraries.heads[name]}
    used = await in_thread(sources.gate_caller(repo).neighbours.libraries) if moved else ()
    return [each.name for each in used if each.name in moved]


def _is_better(before: GateResult, now: GateResult) -> bool:
    if before.passed or (before.ending == "exited" != now.ending):
        return True
    passing = set(map(id_of, passes(before.tests)))
    is_cut_short = not now.tests or len(failures(now.tests)) > len(failures(before.tests))
    return bool(passing.intersection(map(id_of, failures(now.tests))) or (passing and is_cut_short))
