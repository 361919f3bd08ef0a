"""Finds out, of each function that a change adds, whether a test runs it and fails when it is wrong.

The changed tests are asked first, and as a rule they answer. Only what they miss goes to the whole suite.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bondsmith.base.event_loop import in_thread, side_by_side
from bondsmith.facts.mutants import AddedFunction, Wrong
from bondsmith.gather.changed_code import Code
from bondsmith.gather.probed_change import ProbedChange
from bondsmith.gather.trials import DidNotRun, Tests, Trial, Trials

MAX_FUNCTIONS = 300
MAX_CONFIRMED = 3  # each takes several runs of the whole suite, and one is enough to hold the change


async def by_changed_tests(probed: ProbedChange) -> dict[Code, AddedFunction]:
    added = [code for code in probed.change.added if code in probed.functions]
    if len(added) > MAX_FUNCTIONS:
        why = f"the change adds {len(added)} functions, and mutants are run for at most {MAX_FUNCTIONS}"
        raise DidNotRun((code.place for code in added), why)
    return dict(zip(added, await side_by_side(partial(_judged, probed, probed.changed_tests), added), strict=True))


def is_missed(function: AddedFunction) -> bool:
    return function.standing in ("not_run", "survives")


async def by_all_tests(probed: ProbedChange, first: dict[Code, AddedFunction]) -> list[AddedFunction]:
    found, confirmed = dict(first), 0
    for code in (code for code in first if is_missed(first[code])):
        if confirmed >= MAX_CONFIRMED and await probed.runs(code.word, probed.all_tests):
            found[code] = replace(first[code], standing="unconfirmed")
        else:
            found[code] = await _judged(probed, probed.all_tests, code, confirms=True)
            confirmed += found[code].standing == "survives"
    for code in (code for code in found if found[code].standing == "not_run" and code.function.exempt):
        found[code] = AddedFunction(code.place, "exempt")
    unrun = [code for code in found if found[code].standing == "not_run"]
    for tests in probed.all_tests:
        for code in await run_in_silence(probed.trials, unrun, tests):
            found[code] = AddedFunction(code.place, "not_mutated")
    return list(found.values())


async def run_in_silence(trials: Trials, functions: Sequence[Code], tests: Tests) -> list[Code]:
    """Returns those that a test runs though their probes say nothing, as in a process with no variables."""
    if not functions or not (await trials.of_files(await in_thread(_crashing, functions), tests)).noticed:
        return []
    if len(functions) == 1:
        return list(functions)
    halves = (functions[: len(functions) // 2], functions[len(functions) // 2 :])
    return [code for half in halves for code in await run_in_silence(trials, half, tests)]


def _crashing(functions: Sequence[Code]) -> dict[str, bytes]:
    by_file = defaultdict(list)
    for code in functions:
        by_file[code.source].append(code.function)
    return {source.path: source.mutant(own, Wrong.CRASH) or source.source for source, own in by_file.items()}


async def _judged(probed: ProbedChange, among: Sequence[Tests], code: Code, *, confirms: bool = False) -> AddedFunction:
    """To confirm, it also runs the tests that did not reach it: they may see what it did as a module loaded."""
    found = AddedFunction(code.place, "not_run")
    if code.function.exempt not in (None, "optional"):
        return replace(found, standing="exempt")
    if not code.function.takes_probes:
        return replace(found, standing="not_probed")
    async for reaching in probed.reaching(code, code.word, among):
        for tests in dict.fromkeys([reaching, Tests(reaching.gate)] if confirms else [reaching]):
            if (found := await _on(probed.trials, code, tests)).standing != "survives":
                return found
    return found


async def _on(trials: Trials, code: Code, tests: Tests) -> AddedFunction:
    survivors = []
    for wrong in (Wrong.SHIFTED, Wrong.CONSTANT) if code.function.has_result else ():
        if (trial := await trials.of(code, wrong, tests)) and trial.noticed:
            return _tested(code, trial)
        survivors += [trial.of(code, wrong)] if trial and trial.example else []
    if (nothing := await trials.of(code, Wrong.NOTHING, tests)) and not nothing.noticed:
        survivors.append(nothing.of(code, Wrong.NOTHING))
    elif nothing and (not survivors or await _has_a_tested_effect(trials, code, tests, nothing)):
        return _tested(code, nothing)
    if not survivors:
        return AddedFunction(code.place, "not_mutated")
    return AddedFunction(code.place, "survives", tuple(survivors), result=survivors[0].result)


async def _has_a_tested_effect(trials: Trials, code: Code, tests: Tests, nothing: Trial) -> bool:
    """Whether a test misses what the function does or raises, and does not just object to the stand-in."""
    stand_in = await trials.of(code, Wrong.STAND_IN, tests)
    return bool(stand_in and nothing.noticed - stand_in.noticed)


def _tested(code: Code, trial: Trial) -> AddedFunction:
    return AddedFunction(code.place, "tested", noticed_by=tuple(sorted(trial.noticed)), result=trial.result)
