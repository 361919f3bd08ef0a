"""Gathers what the tests run and notice of a change's code."""

from dataclasses import replace

from bondsmith.base.event_loop import meanwhile
from bondsmith.facts.mutants import NewCode, NewCodeUnderTest
from bondsmith.facts.results import GateResult, failures
from bondsmith.facts.runs import ChangedTestsAlone, GateRun
from bondsmith.facts.selector import TestSelector
from bondsmith.gather.added_functions import by_all_tests, by_changed_tests
from bondsmith.gather.green_tests import idle_green_tests, replaced_by_hooks
from bondsmith.gather.parts import has_results
from bondsmith.gather.probed_change import ProbedChange
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.trials import DidNotRun
from bondsmith.gather.unproven_lines import unproven_lines


@gathers(NewCodeUnderTest)
async def new_code_under_test(need: NewCodeUnderTest, sources: Sources) -> NewCode | None:
    probed = await ProbedChange.of(need, sources)
    found = NewCode(changed=probed.trials.places, unread=probed.change.unread)
    try:
        return await _with_runs(found, need, probed, sources) if probed.functions else found
    except DidNotRun as error:
        return replace(found, gap=error.gap)


async def _with_runs(found: NewCode, need: NewCodeUnderTest, probed: ProbedChange, sources: Sources) -> NewCode | None:
    """Where the changed tests pass alone, their mutants need not wait for the whole suite."""

    async def suite_passes() -> bool:
        runs = [await fact(GateRun(need.repo, each.gate, need.new), sources) for each in probed.all_tests]
        return all(is_sound(run, sources) for run in runs)

    changes = [(need.repo, each.gate, need.old, need.new) for each in probed.changed_tests]
    alone = [await fact(ChangedTestsAlone(*change), sources) for change in changes]
    if not (all(run and is_sound(run, sources) for run in alone) or await suite_passes()):
        return None
    first = await by_changed_tests(probed)
    if not await suite_passes():
        return None
    async with meanwhile(unproven_lines, probed) as unproven:
        functions = await by_all_tests(probed, first)
        idle = await idle_green_tests(need, probed, functions, sources)
        replaced = () if idle else await replaced_by_hooks(need, probed, sources)
        return replace(found, functions=tuple(functions), idle=idle, replaced=replaced, unproven=await unproven())


def is_sound(result: GateResult, sources: Sources) -> bool:
    allowed = TestSelector.of(sources.scope.allowed)
    return has_results(result) and all(map(allowed.test, failures(result.tests)))
