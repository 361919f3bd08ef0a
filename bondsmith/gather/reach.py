"""Works out from the diff which tests a change to the tests' side could reach. All others are as they were."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.needs import MissingFact, OfGateChange
from bondsmith.gather.adapting import BeforeBreaking
from bondsmith.gather.edits import split_for
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.split import Split
from bondsmith.runners.port import Runner
from bondsmith.runners.registry import runner_of

MAX_FILES, MAX_SHARE = 300, 0.6  # of the files and the tests that a run is narrowed to
_OWN_FILES = "BONDSMITH|bondsmith_"


@dataclass(frozen=True)
class Reach:
    own: tuple[str, ...]  # the changed files that hold tests, and the test files that use them
    files: tuple[str, ...] | None  # and those that cannot be run apart from these. None: any test may be reached


class ReachOf(OfGateChange[Reach | None]):
    """None where the Gate's runs are not to be narrowed."""


@gathers(ReachOf)
async def reach_of(need: ReachOf, sources: Sources) -> Reach | None:
    runner = runner_of(sources.scope.repos[need.repo].config, need.gate)
    if not (runner and runner.narrows) or runner.tests.full_runs or need.old == need.new:
        return None
    if (need.repo, need.gate) in sources.of_new_packages:
        return None
    if await fact(BeforeBreaking(need.repo, need.gate, need.old), sources):
        return None
    try:
        split = await split_for(need, sources)
    except MissingFact:  # which is for the verbs that read the source to say
        return None
    return await in_thread(_reach, split, split.suite.runners[need.gate])


async def reach_for(need: OfGateChange[Any], sources: Sources) -> Reach | None:
    return await fact(ReachOf(*need.change), sources)


async def kept_apart(repo: str, gate: str, commit: str, sources: Sources) -> tuple[str, ...] | None:
    """Returns the files to keep apart in a commit's whole run: those changed since the base, or else in this Step."""
    commits, narrows = sources.scope.commits[repo], False
    for old in dict.fromkeys((commits.base, commits.start)):
        if (reach := await fact(ReachOf(repo, gate, old, commit), sources)) and reach.files is not None:
            return reach.files
        narrows = narrows or bool(reach)
    return () if narrows else None


def may_rig(split: Split, runner: Runner) -> bool:
    """Whether the code has gained words about a test runner, or the tests about Bondsmith's own files.

    Any test might be the one that sets such code off.
    """
    moved_from = {new: old for old, new in split.moves.items()}

    def gains(path: str, signs: str) -> bool:
        if not (path.endswith(runner.suffixes) and re.search(signs, text := split.new.text(path))):
            return False
        added = set(text.splitlines()) - set(split.old.text(moved_from.get(path, path)).splitlines())
        return any(re.search(signs, line) for line in added)

    in_code = (gains(path, f"{_OWN_FILES}|{runner.signs_of_rigging}") for path in split.code_files)
    return any(in_code) or any(gains(path, _OWN_FILES) for path in split.test_files)


def _reach(split: Split, runner: Runner) -> Reach | None:
    waiting, found, is_bounded = [*split.test_files, *split.mixed_files], set[str](), True
    seen = set(waiting)
    for path in waiting:
        if (users := _users(split, runner, path)) is None:
            is_bounded = False
            continue
        found.update(users)
        waiting += sorted(found - seen)
        seen |= found
        if len(found) > MAX_FILES:
            return None
    own = _sorted(path for path in found if path.endswith(runner.suffixes))
    if own and not _is_small(split, runner, set(own)):
        return None
    files = _sorted({*own, *runner.neighbours(own, split.old, split.new)})
    return Reach(own, files if is_bounded and len(files) <= MAX_FILES else None)


def _sorted(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(paths))


def _users(split: Split, runner: Runner, path: str) -> Iterable[str] | None:
    """Another language's test file is nothing to this runner, though its helpers and data could be."""
    if split.old.leads_elsewhere(path) or split.new.leads_elsewhere(path):
        return None
    readers = [] if path.endswith(runner.suffixes) else split.suite.readers(path)
    return (readers[0] if readers else runner).users_of(path, split.old, split.new)


def _is_small(split: Split, runner: Runner, own: Collection[str]) -> bool:
    """Whether the other files hold enough tests. Narrowed runs of most of a suite cost more than full ones."""

    def count(path: str) -> int:
        return sum(each.rows or 1 for each in runner.declared(path, split.new))

    others = [path for path in split.new.under(runner.gate.cwd, runner.suffixes) if path not in own]
    inline = (path for path in others if not runner.is_test(path) and runner.regions(path, split.new))
    wanted = max(1, sum(map(count, own)) * (1 - MAX_SHARE) / MAX_SHARE)
    return any(total >= wanted for total in accumulate(map(count, chain(filter(runner.is_test, others), inline))))
