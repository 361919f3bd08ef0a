"""Finds out whether the tests that turned green run any changed code."""

from collections.abc import Sequence
from typing import Any

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.edits import EditedTests
from bondsmith.facts.kinds import KindOfChange
from bondsmith.facts.mutants import AddedFunction, Place
from bondsmith.facts.needs import OfChange
from bondsmith.facts.results import TestFunction, failures, functions_of, passes, within
from bondsmith.facts.runs import GateRun, RunForRed
from bondsmith.gather.added_functions import is_missed, run_in_silence
from bondsmith.gather.changed_code import Code, file_word
from bondsmith.gather.probed_change import ProbedChange
from bondsmith.gather.replaced import replaced_by_tests
from bondsmith.gather.sources import Sources, fact
from bondsmith.gather.touched_tests import lines_of_tests
from bondsmith.gather.trials import Tests


async def idle_green_tests(
    need: OfChange[Any], probed: ProbedChange, added: Sequence[AddedFunction], sources: Sources
) -> tuple[TestFunction, ...]:
    """Returns those tests if none does. It returns none in any doubt, as where data has changed too."""
    change = probed.change
    if change.has_more or len(probed.functions) < len(change.functions) or any(map(is_missed, added)):
        return ()
    if not all(code.function.takes_probes for code in probed.functions) or not await _needs_red(need, sources):
        return ()
    green = {each.gate: await _green((need.repo, each.gate, need.old, need.new), sources) for each in probed.all_tests}
    idle = {test for tests in green.values() for test in tests}
    if any(idle.intersection(each.noticed_by) for each in added):
        return ()
    # A test that puts something in the place of changed code loads its module too.
    values = [] if await in_thread(replaced_by_tests, probed.split, probed.functions) else change.with_values
    if not all(each.says_when_loaded for each in values):
        return ()
    words = {*(code.word for code in probed.functions), *map(file_word, values)}
    for gate, own in ((gate, own) for gate, own in green.items() if own):
        files = [test.file for test in own] if probed.split.suite.runners[gate].narrows else None
        control = await probed.trials.control(tests := Tests.named(gate, own, files))
        if words & control.said.keys() or not set(own) <= set(functions_of(passes(control.result.tests))):
            return ()
        if await run_in_silence(probed.trials, probed.functions, tests):
            return ()
    return tuple(sorted(idle))


async def replaced_by_hooks(need: OfChange[Any], probed: ProbedChange, sources: Sources) -> tuple[Place, ...]:
    """Returns the edited functions that the changed tests pass without, since a new fixture or hook is in their place.

    That is no fault where other tests run all of the edit.
    """
    edited = [code for code in probed.change.edited if code in probed.functions and not code.function.exempt]
    edits = [await fact(EditedTests(need.repo, each.gate, need.old, need.new), sources) for each in probed.all_tests]

    def named() -> list[Code]:
        in_tests = {line for each in edits for line in lines_of_tests(probed.split, each)}
        return replaced_by_tests(probed.split, edited, but=in_tests) if edited and probed.changed_tests else []

    found = []
    for code in await in_thread(named):
        if code.function.takes_probes and not await probed.runs(code.word, probed.changed_tests):
            words = [code.word_of(node) for node, _ in await in_thread(probed.change.statements, code)]
            is_run = all([await probed.runs(word, probed.all_tests) for word in words])
            found += [] if is_run else [code.place]
    return tuple(found)


async def _needs_red(need: OfChange[Any], sources: Sources) -> bool:
    scope = sources.scope
    if scope.kind != "behaviour" or need.old != scope.commits[need.repo].base:
        return False
    return not scope.kind_from_diff or (await fact(KindOfChange(need.repo, need.old, need.new), sources)).needs_red


async def _green(change: tuple[str, str, str, str], sources: Sources) -> list[TestFunction]:
    """Of a file that did not import or compile, only the added and edited tests count, if it has any."""
    red, head = await fact(RunForRed(*change), sources), await fact(GateRun(change[0], change[1], change[3]), sources)
    edits, failed = await fact(EditedTests(*change), sources), set(functions_of(failures(red.tests)))
    passing = list(dict.fromkeys(functions_of(passes(head.tests))))
    unloaded = [each.file for each in failed if not each.name]
    loading = [test for test in passing if any(within(test.file, each) for each in unloaded)]
    fresh = {each.function for each in set(edits.new) - set(edits.old)}
    inside_new_code = [test for test in passing if test in fresh and test.file in edits.mixed]
    by_loading = [test for test in loading if test in fresh] or loading
    return [*(test for test in passing if test in failed), *by_loading, *inside_new_code]
