"""Finds the changed lines that no test runs, and a few edits of single lines that no test notices.

No verdict rests on these, so they may not cost much. Only a quick suite is asked beyond the changed files.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, zip_longest

from bondsmith.base.event_loop import in_thread, side_by_side
from bondsmith.facts.mutants import RAN, Lines
from bondsmith.facts.runs import GateRun
from bondsmith.gather.changed_code import Code
from bondsmith.gather.probed_change import ProbedChange
from bondsmith.gather.sources import fact
from bondsmith.gather.trials import DidNotRun, Tests
from bondsmith.runners.mutants.port import Probes, SmallEdit

MAX_SMALL_EDITS = 5
QUICK_SECONDS = 30


@dataclass(frozen=True)
class _Statement:
    code: Code
    word: str
    lines: Sequence[int]
    edits: Sequence[SmallEdit]


async def unproven_lines(probed: ProbedChange) -> tuple[Lines, ...]:
    with suppress(DidNotRun):  # which is for a verdict to say, if one rests on it
        statements = await in_thread(lambda: list(_statements(probed)))
        among: Sequence[Tests] = probed.changed_tests
        missed = [each for each in statements if not await probed.runs(each.word, among)]
        if missed and await _is_quick(probed):
            among = probed.all_tests
            missed = [each for each in missed if not await probed.runs(each.word, among)]
        edits = _spread([each for each in statements if each not in missed])
        survivors = await side_by_side(partial(_survivor, probed), edits)
        return (*_joined(statements, missed, of_all_tests=among == probed.all_tests), *filter(None, survivors))
    return ()


def with_small_edit(code: Code, edit: SmallEdit) -> dict[str, bytes]:
    return {code.source.path: code.source.probed(Probes(statements=[(RAN, edit.statement)]), [edit.edit])}


def _statements(probed: ProbedChange) -> Iterator[_Statement]:
    for code in sorted(probed.functions, key=lambda code: (code.place.file, code.place.line)):
        for node, lines in (
            probed.change.statements(code) if code.function.exempt not in ("abstract", "logging") else ()
        ):
            yield _Statement(code, code.word_of(node), lines, list(code.source.small_edits(node, lines)))


async def _is_quick(probed: ProbedChange) -> bool:
    trials, head = probed.trials, probed.split.new_commit
    runs = [await fact(GateRun(trials.repo, each.gate, head), trials.sources) for each in probed.all_tests]
    is_asked_for = any(runner.tests.full_runs for runner in probed.split.suite.runners.values())
    return is_asked_for or sum(run.seconds - run.waited for run in runs) <= QUICK_SECONDS


def _joined(statements: Sequence[_Statement], missed: Sequence[_Statement], *, of_all_tests: bool) -> list[Lines]:
    """Makes one range of the missed statements of a function that have only other missed ones between them."""
    found: list[Lines] = []
    words = {each.word for each in missed}
    for before, each in zip([None, *statements], statements, strict=False):
        if each.word in words and before and before.word in words and _follows(before, each):
            found[-1] = replace(found[-1], last=max(found[-1].last, each.lines[-1]))
        elif each.word in words:
            found.append(Lines(each.code.place.file, each.lines[0], each.lines[-1], of_all_tests=of_all_tests))
    return found


def _follows(before: _Statement, after: _Statement) -> bool:
    between = after.code.source.source.split(b"\n")[before.lines[-1] : after.lines[0] - 1]
    return before.code is after.code and not any(line.strip(b" \t\r})]") for line in between)


def _spread(statements: Sequence[_Statement]) -> list[tuple[_Statement, SmallEdit]]:
    """Takes one edit of a line, and of each function in turn. A comparison is the likeliest to be off."""
    by_function: dict[Code, dict[int, tuple[_Statement, SmallEdit]]] = {}
    pairs = [(statement, edit) for statement in statements for edit in statement.edits]
    for statement, edit in sorted(pairs, key=lambda pair: pair[1].old[0] not in "<>"):
        by_function.setdefault(statement.code, {}).setdefault(edit.line, (statement, edit))
    in_turn = chain.from_iterable(zip_longest(*(each.values() for each in by_function.values())))
    return list(islice(filter(None, in_turn), MAX_SMALL_EDITS))


async def _survivor(probed: ProbedChange, pair: tuple[_Statement, SmallEdit]) -> Lines | None:
    statement, edit = pair
    files = await in_thread(with_small_edit, statement.code, edit)

    async def survives(among: Sequence[Tests]) -> bool:
        async for tests in probed.reaching(statement.code, statement.word, among):
            trial = await probed.trials.of_files(files, tests, once=True)
            if trial.noticed or not trial.result.hits:
                return False
        return True

    if not await survives(probed.changed_tests):
        return None
    if (is_quick := await _is_quick(probed)) and not await survives(probed.all_tests):
        return None
    return Lines(statement.code.place.file, edit.line, edit.line, str(edit), is_quick)
