"""Spares a Feature the whole suite on a commit that differs only in remarks from one that has passed it."""

from collections import deque

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.results import GateResult, passes
from bondsmith.facts.runs import GateRun, RunAfterRemarks
from bondsmith.gates.repo_config import tree_of
from bondsmith.gather.parts import agree, in_place_of
from bondsmith.gather.reach import MAX_FILES
from bondsmith.gather.runs import IsStored
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.tree_runs import TreeRun
from bondsmith.git.store import Store
from bondsmith.runners.port import Runner
from bondsmith.runners.registry import runner_of
from bondsmith.runners.selection import Selection

MAX_COMMITS = 10  # that are looked back at


@gathers(RunAfterRemarks)
async def run_after_remarks(need: RunAfterRemarks, sources: Sources) -> GateResult | None:
    runner, store = runner_of(sources.scope.repos[need.repo].config, need.gate), sources.stores[need.repo]
    if not (runner and runner.narrows) or runner.tests.full_runs:
        return None
    for commit, files in await in_thread(_alike, runner, store, need.commit):
        if await fact(IsStored(need.repo, need.gate, commit), sources):
            if await fact(IsStored(need.repo, need.gate, need.commit), sources):
                return None
            earlier = await fact(GateRun(need.repo, need.gate, commit), sources)
            return await _run(need, sources, runner, earlier, files)
    return None


def _alike(runner: Runner, store: Store, commit: str) -> list[tuple[str, set[str]]]:
    """Returns the nearest commits that differ only in remarks, each with the files that could tell the two apart."""
    from bondsmith.runners.remarks import files_that_could_see  # which a command with no Feature need not load

    found, waiting = dict[str, set[str]](), deque(store.objects.parents(commit))
    while waiting and len(found) < MAX_COMMITS:
        if (earlier := waiting.popleft()) in found or not store.has(earlier):
            continue
        changed = store.changed_paths(earlier, commit)
        if any(_has_another_mode(store, path, earlier, commit) for path in changed):
            continue
        files = (
            files_that_could_see(runner, changed, tree_of(store, earlier), tree_of(store, commit)) if changed else set()
        )
        if files is not None and len(files) < MAX_FILES:
            found[earlier] = files
            waiting.extend(store.objects.parents(earlier))
    return [(earlier, files) for earlier, files in found.items() if files]


def _has_another_mode(store: Store, path: str, *commits: str) -> bool:
    return len({entry.mode for commit in commits if (entry := store.entry(commit, path))}) > 1


async def _run(
    need: RunAfterRemarks, sources: Sources, runner: Runner, earlier: GateResult, files: set[str]
) -> GateResult | None:
    """The Gate's command runs all the same, for its other steps. So it is given one file of tests at the least."""
    if not (earlier.passed and (passing := passes(earlier.tests))) or earlier.touched or earlier.flaky:
        return None
    tree = await in_thread(sources.stores[need.repo].tree, need.commit)
    selection = Selection(files=tuple(sorted({*files, passing[-1].file})), lists=runner.shares_a_process)
    part = await fact(TreeRun(need.repo, need.gate, tree, selection), sources)
    if not (part.passed and part.files and await in_thread(agree, part, earlier, part.files)):
        return None
    result = await in_thread(in_place_of, earlier, part, part.files)
    return result.but(apart=earlier.apart, seconds=max(part.seconds, earlier.seconds))
