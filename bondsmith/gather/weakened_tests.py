"""Gathers whether the old tests that a change touches still notice the mutants that their old form noticed.

Both forms run on the new code. They first run once each, and again in the usual way only where they differ.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

from bondsmith.base.event_loop import in_thread, side_by_side
from bondsmith.facts.edits import EditedTests, Edits
from bondsmith.facts.mutants import OldAndNewForms, Weakening, WhatOldTestsNotice, Wrong
from bondsmith.facts.results import TestFunction, failures, functions_of, passes
from bondsmith.facts.runs import GateRun
from bondsmith.facts.selector import TestSelector
from bondsmith.gates.repo_config import tree_of
from bondsmith.gather import mixed_trees
from bondsmith.gather.changed_code import ChangedCode, Code, functions_in, source_of
from bondsmith.gather.edits import split_for
from bondsmith.gather.new_code import is_sound
from bondsmith.gather.probed_change import with_probes
from bondsmith.gather.reach import reach_for
from bondsmith.gather.replaced import replaced_by_tests
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.split import Split
from bondsmith.gather.touched_tests import Touched, functions_near, lines_of_tests, literals_in, touched_tests
from bondsmith.gather.trials import DidNotRun, Tests, Trial, Trials
from bondsmith.gather.unproven_lines import with_small_edit
from bondsmith.runners.mutants.port import SmallEdit, Source

MAX_FUNCTIONS, MAX_UNNAMED_FUNCTIONS, MAX_SMALL_EDITS = 12, 3, 6


@dataclass(frozen=True)
class Form:
    """The old or the new tests, on the new code."""

    trials: Trials
    tests: Tests
    functions: Sequence[Code]  # the same in both forms, and in the same order


@dataclass(frozen=True)
class Comparison:
    split: Split
    edits: Edits
    old: Form
    new: Form

    @classmethod
    async def of(
        cls, need: WhatOldTestsNotice, sources: Sources, functions: Sequence[Code], old: Tests, new: Tests
    ) -> "Comparison":
        split, allowed = await split_for(need, sources), TestSelector.of(sources.scope.allowed)
        overrides = await in_thread(mixed_trees.old_tests_on_new_code, split, mixed_trees.allowed_data(split, allowed))

        def form(tree: str, tests: Tests) -> Form:
            own = _in_tree(functions, split, tree)
            return Form(
                Trials(sources, need.repo, tree, with_probes(own), tuple(each.place for each in own)), tests, own
            )

        before = await in_thread(form, await split.store.compose(need.new, overrides), old)
        after = await in_thread(lambda: form(split.store.tree(need.new), new))
        return cls(split, await fact(EditedTests(*need.change), sources), before, after)

    async def reached(self) -> list[int]:
        """Returns the index of each function that the old form runs, in the order in which it comes to them."""
        index = {code.word: at for at, code in enumerate(self.old.functions)}
        return [index[word] for word in (await self.old.trials.control(self.old.tests)).said if word in index]

    async def both(self, at: int, wrong: Wrong, *, once: bool) -> tuple[Trial, Trial] | None:
        """Returns None if the old form does not notice the mutant. The new one need not even run it."""
        old, new = self.old, self.new
        if not ((before := await old.trials.of(old.functions[at], wrong, old.tests, once=once)) and before.noticed):
            return None
        source = new.functions[at].source
        content = await in_thread(source.mutant, [new.functions[at].function], wrong)
        return before, await new.trials.of_files({source.path: content or source.source}, new.tests, once=once)

    async def lost(self, at: int, find: Callable[[Trial, Trial, Wrong], list[Weakening]]) -> list[Weakening]:
        has_result = self.old.functions[at].function.has_result
        for wrong in (Wrong.SHIFTED, Wrong.CONSTANT) if has_result else (Wrong.NOTHING,):
            differs = (first := await self.both(at, wrong, once=True)) and find(*first, wrong)
            if differs and (again := await self.both(at, wrong, once=False)) and (found := find(*again, wrong)):
                return found
        return []

    def old_name(self, test: TestFunction) -> TestFunction:
        """Returns what an old test is called among the new code."""
        return test._replace(file=mixed_trees.place_of(self.split, test.file))


@gathers(WhatOldTestsNotice)
async def what_old_tests_notice(need: WhatOldTestsNotice, sources: Sources) -> OldAndNewForms:
    split, edits = await split_for(need, sources), await fact(EditedTests(*need.change), sources)
    runner, allowed = split.suite.runners[need.gate], TestSelector.of(sources.scope.allowed)
    if not await in_thread(lambda: any(path.endswith(runner.suffixes) for path in split.changed_tests)):
        return OldAndNewForms()
    touched = await in_thread(touched_tests, split, runner, edits, allowed)
    changed = (await fact(ChangedCode(need.repo, need.old, need.new), sources)).edited
    own = [code for code in changed if code.source.path.endswith(runner.suffixes)]
    replaced = await in_thread(lambda: own and replaced_by_tests(split, own, but=lines_of_tests(split, edits)))
    if not (touched or replaced) or not is_sound(await fact(GateRun(need.repo, need.gate, need.new), sources), sources):
        return OldAndNewForms()
    try:
        found = [*await _by_edits(need, sources, touched), *await _by_hooks(need, sources, replaced[:MAX_FUNCTIONS])]
    except DidNotRun as error:
        return OldAndNewForms(tuple(each.old.function for each in touched), gap=error.gap)
    first = {each.test: each for each in reversed(found) if not allowed.function(each.test)}
    return OldAndNewForms(tuple(each.old.function for each in touched), tuple(reversed(first.values())))


async def _by_edits(need: WhatOldTestsNotice, sources: Sources, touched: Sequence[Touched]) -> list[Weakening]:
    split, edits = await split_for(need, sources), await fact(EditedTests(*need.change), sources)
    runner = split.suite.runners[need.gate]
    if not (touched and (functions := await in_thread(functions_near, split, runner, split.new, touched))):
        return []

    def tests(functions: Collection[TestFunction]) -> Tests:
        return Tests.named(need.gate, functions, [each.file for each in functions] if runner.narrows else None)

    old = await in_thread(
        lambda: [each.old.function._replace(file=mixed_trees.place_of(split, each.old.file)) for each in touched]
    )
    new = {*(each.new.function for each in touched), *(each.function for each in set(edits.new) - set(edits.old))}
    forms = await Comparison.of(need, sources, functions, tests(old), tests(new))
    chosen = _chosen(forms, await forms.reached(), touched)
    found = list(chain(*await side_by_side(partial(_lost_by_edits, forms, touched), chosen)))
    small = await in_thread(lambda: list(islice(dict.fromkeys(_small_edits(forms, chosen, touched)), MAX_SMALL_EDITS)))
    return found or list(chain(*await side_by_side(partial(_lost_line, forms, touched), small)))


def _chosen(forms: Comparison, reached: Sequence[int], touched: Sequence[Touched]) -> list[int]:
    """Takes the functions that the tests name, and for one that names none, those that are reached first."""
    titles = [code.title for code in forms.old.functions]
    named = [[at for name in each.names for at in reached if titles[at] == name] for each in touched]
    in_turn = sorted((rank, at) for own in named for rank, at in enumerate(own))
    others = [] if all(named) else reached[:MAX_UNNAMED_FUNCTIONS]
    return list(dict.fromkeys([*(at for _, at in in_turn), *others]))[:MAX_FUNCTIONS]


async def _lost_by_edits(forms: Comparison, touched: Sequence[Touched], at: int) -> list[Weakening]:
    """A test that is now about another function is weakened only if no test at all has taken its place."""
    code, titles = forms.new.functions[at], {each.title for each in forms.new.functions}

    def is_about_it(test: Touched) -> bool:
        if code.title not in test.names:
            return titles.isdisjoint(test.names)
        return code.title in test.new_names or titles.isdisjoint(test.new_names.difference(test.names))

    def find(among: Iterable[Touched], before: Trial, after: Trial, wrong: Wrong) -> list[Weakening]:
        mutant = replace(after.of(code, wrong), example=before.example)
        return [Weakening(each.old.function, mutant, each.by) for each in _no_longer(forms, among, before, after)]

    found = await forms.lost(at, partial(find, touched))
    own = {each.old.function for each in touched if is_about_it(each)}
    if not found or any(each.test in own for each in found):
        return [each for each in found if each.test in own]
    whole = await forms.new.trials.of(code, found[0].mutant.wrong or Wrong.NOTHING, Tests(forms.new.tests.gate))
    return [] if whole and whole.noticed else found


def _no_longer(forms: Comparison, touched: Iterable[Touched], before: Trial, after: Trial) -> Iterator[Touched]:
    """Yields the tests that have stopped noticing, but for those whose assertion has moved to one that does."""
    passing = set(functions_of(passes(after.result.tests))) - set(functions_of(failures(after.result.tests)))
    fresh = (each for each in set(forms.edits.new) - set(forms.edits.old) if each.function in after.noticed)
    heirs = [literals_in(f"{each.head} {each.body}") for each in fresh]
    for each in touched:
        has_moved = each.by == "edit" and heirs and each.old_values <= set[str]().union(*heirs)
        if forms.old_name(each.old.function) in before.noticed and each.new.function in passing and not has_moved:
            yield each


def _small_edits(forms: Comparison, chosen: Sequence[int], touched: Sequence[Touched]) -> Iterator[tuple[int, int]]:
    """For a test that has lost values, yields edits of its functions: first of those values, then of operators."""
    for test in touched:
        if lost := test.old_values - literals_in(f"{test.new.head} {test.new.body}"):
            own = [at for at in chosen if forms.new.functions[at].title in test.names]
            edits = [(at, index, edit) for at in own for index, edit in enumerate(_edits_of(forms.new.functions[at]))]
            yield from ((at, index) for at, index, edit in edits if edit.old in lost)
            yield from ((at, index) for at, index, edit in edits if edit.old in Source.swaps)


def _edits_of(code: Code) -> list[SmallEdit]:
    source, lines = code.source, code.function.lines
    statements = list(source.statements(code.function))
    return [edit for each in statements for edit in (*source.small_edits(each, lines), *source.other_values(each))]


async def _lost_line(forms: Comparison, touched: Sequence[Touched], which: tuple[int, int]) -> list[Weakening]:
    """An edit of one line counts only if no test of the whole suite notices it any longer."""

    async def trial(form: Form, tests: Tests, *, once: bool) -> Trial:
        code = form.functions[which[0]]
        files = await in_thread(lambda: with_small_edit(code, _edits_of(code)[which[1]]))
        return await form.trials.of_files(files, tests, once=once)

    if (after := await trial(forms.new, forms.new.tests, once=True)).noticed:
        return []
    lost = list(_no_longer(forms, touched, await trial(forms.old, forms.old.tests, once=False), after))
    if not lost or (whole := await trial(forms.new, Tests(forms.new.tests.gate), once=False)).noticed:
        return []
    code = forms.new.functions[which[0]]
    edit = await in_thread(lambda: _edits_of(code)[which[1]])
    mutant = replace(whole.of(code, None), example=f"{edit}, on line {edit.line}")
    return [Weakening(each.old.function, mutant, each.by) for each in lost]


async def _by_hooks(need: WhatOldTestsNotice, sources: Sources, replaced: Sequence[Code]) -> list[Weakening]:
    """Compares the tests that are as they were, where something around them may replace a changed function."""
    if not replaced:
        return []
    tests = Tests(need.gate, reach.files if (reach := await reach_for(need, sources)) else None)
    forms = await Comparison.of(need, sources, replaced, tests, tests)
    edited = {each.function for each in set(forms.edits.old) ^ set(forms.edits.new)}

    def find(at: int, before: Trial, after: Trial, wrong: Wrong) -> list[Weakening]:
        passing = set(functions_of(passes(after.result.tests))) - set(functions_of(failures(after.result.tests)))
        mutant = replace(after.of(forms.new.functions[at], wrong), example=before.example)
        return [Weakening(test, mutant, "hook") for test in sorted((before.noticed & passing) - edited)]

    return list(chain(*await side_by_side(lambda at: forms.lost(at, partial(find, at)), await forms.reached())))


def _in_tree(functions: Sequence[Code], split: Split, tree: str) -> list[Code]:
    """Finds functions in a tree that has the same code, though perhaps other tests in the same files."""
    files = tree_of(split.store, tree)
    own = {path: functions_in(source_of(path, files)) for path in {code.source.path for code in functions}}
    return [own[code.source.path][code.source.functions.index(code.function)] for code in functions]
