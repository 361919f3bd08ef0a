"""A change with probes in all its changed code, and the tests that can be asked about it."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.needs import OfChange
from bondsmith.facts.selector import TestSelector
from bondsmith.gather.changed_code import Change, ChangedCode, Code, file_word
from bondsmith.gather.edits import split_for
from bondsmith.gather.reach import ReachOf
from bondsmith.gather.sources import Sources, fact
from bondsmith.gather.split import Split
from bondsmith.gather.trials import Files, Tests, Trials
from bondsmith.runners.mutants.port import Probes, Source

FEW_FILES = 3  # so few take about as long as one of them and the run that it takes to compare with


@dataclass(frozen=True)
class ProbedChange:
    split: Split
    change: Change
    functions: Sequence[Code]  # those that the user has not allowed
    trials: Trials
    changed_tests: Sequence[Tests]  # of each Gate that has any. They are its whole suite where it cannot be narrowed
    all_tests: Sequence[Tests]

    @classmethod
    async def of(cls, need: OfChange[Any], sources: Sources) -> "ProbedChange":
        split, change = await split_for(need, sources), await fact(ChangedCode(need.repo, need.old, need.new), sources)
        allowed = TestSelector.of(sources.scope.allowed)
        functions = [each for each in change.functions if not allowed.function(each.place.function)]
        loading = [each for each in change.with_values if not allowed.file(each.path)] if functions else []
        probed = await in_thread(with_probes, functions, change, loading)
        tree = await in_thread(split.store.tree, need.new)
        trials = Trials(sources, need.repo, tree, probed, tuple(each.place for each in functions))
        gates = sources.scope.repos[need.repo].config.test_gates
        changed = []
        for gate in (
            gate for gate in gates if any(path.endswith(split.suite.runners[gate].suffixes) for path in probed)
        ):
            if not (reach := await fact(ReachOf(need.repo, gate, need.old, need.new), sources)) or reach.own:
                changed.append(Tests(gate, reach.own if reach else None))
        return cls(split, change, functions, trials, changed, [Tests(gate) for gate in gates])

    async def runs(self, word: str, among: Iterable[Tests]) -> bool:
        for tests in among:
            if word in (await self.trials.control(tests)).said:
                return True
        return False

    async def reaching(self, code: Code, word: str, among: Iterable[Tests]) -> AsyncIterator[Tests]:
        """Yields as few of each set of tests as have all those that made a probe say its word, if any did."""
        for tests in among:
            if details := (await self.trials.control(tests)).said.get(word):
                is_small = tests.files is not None and len(tests.files) <= FEW_FILES
                yield tests if is_small else await self._narrowed(tests, code.source, details)

    async def _narrowed(self, tests: Tests, source: Source, details: Iterable[str]) -> Tests:
        runner, result = self.split.suite.runners[tests.gate], (await self.trials.control(tests)).result
        if not (runner.narrows and source.path.endswith(runner.suffixes)):
            return tests
        found = await in_thread(lambda: [source.test_files(each, runner.gate.cwd, self.split.new) for each in details])
        reported = {test.file for test in result.tests or ()}
        files = reported.intersection(path for paths in found for path in paths or ())
        is_most = None in found or not files or 2 * len(files) > len(reported)
        return tests if is_most else Tests(tests.gate, tuple(sorted(files)))


def with_probes(functions: Sequence[Code], change: Change | None = None, loading: Sequence[Source] = ()) -> Files:
    """Gives probes to these functions, to the statements of theirs that a change has, and to files as they load."""
    by_file: dict[Source, list[Code]] = defaultdict(list, {each: [] for each in loading if each.says_when_loaded})
    for code in functions:
        by_file[code.source].append(code)
    files = {}
    for source, own in by_file.items():
        statements = [(code.word_of(each), each) for code in own if change for each, _ in change.statements(code)]
        loaded = file_word(source) if source in loading and source.says_when_loaded else ""
        files[source.path] = source.probed(Probes([(code.word, code.function) for code in own], statements, loaded))
    return files
