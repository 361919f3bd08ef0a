"""Gathers why each of the new tests fails on the old code."""

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.edits import EditedTests, Edits
from bondsmith.facts.results import GateResult, TestResult, failures, function_of, id_of, passes
from bondsmith.facts.runs import ExplainedRun, FailuresOnOldCode, NewTestsOnOldCode
from bondsmith.gather.adapting import BeforeBreaking
from bondsmith.gather.edits import split_for
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.split import Split
from bondsmith.gather.tree_runs import TreeRun
from bondsmith.runners.causes import NewNames, words


@gathers(FailuresOnOldCode)
async def failures_on_old_code(need: FailuresOnOldCode, sources: Sources) -> ExplainedRun:
    result, edits = await fact(NewTestsOnOldCode(*need.change), sources), await fact(EditedTests(*need.change), sources)
    if await fact(BeforeBreaking(need.repo, need.gate, need.old), sources):
        before = await fact(TreeRun(need.repo, need.gate, result.tree, earlier_libraries=True), sources)
        result = _failing_either_way(before, result)
    return await in_thread(_explained, result, edits, await split_for(need, sources), need.gate)


def _failing_either_way(before: GateResult, now: GateResult) -> GateResult:
    """What fails on the old code with only one of a library's commits shows the library's change, not the repo's."""
    passing = set(map(id_of, passes(now.tests)))
    return before.but(tests=before.tests and tuple(test for test in before.tests if id_of(test) not in passing))


def _explained(result: GateResult, edits: Edits, split: Split, gate: str) -> ExplainedRun:
    whole_suite = TestResult(file="", name="", outcome="broken", output=result.tail)
    if not (failed := [whole_suite] if result.tests is None else failures(result.tests)):
        return ExplainedRun(result, ())
    messages, new = split.suite.runners[gate].messages, _new_names(split)
    bodies = {each.function: each.body for each in edits.new}
    causes = (messages.cause(test.output, bodies.get(function_of(test), ""), new) for test in failed)
    return ExplainedRun(result, tuple(zip(failed, causes, strict=True)))


def _new_names(split: Split) -> NewNames:
    present = [path for path in split.code_files if path in split.new]
    written = {word for path in present for word in words(f"{path} {split.new.text(path)}")}
    known = {word for path in (*split.code_files, *split.test_files) for word in words(split.old.text(path))}
    return NewNames(written, written - known, {path.rpartition("/")[2] for path in present if path not in split.old})
