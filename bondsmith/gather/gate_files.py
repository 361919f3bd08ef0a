"""Gathers the runs of a Gate with its scripts and its linters' config as they were before the change."""

from collections.abc import Mapping
from dataclasses import dataclass

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.edits import Versions
from bondsmith.facts.runs import (
    BaseFormRun,
    BaseFormRuns,
    BaselineRun,
    OldTestsAndScripts,
    OldTestsOnNewCode,
    RunAndBaseline,
    WithBaseForms,
)
from bondsmith.facts.selector import TestSelector
from bondsmith.gates.repo_config import tree_of
from bondsmith.gather.edits import shown
from bondsmith.gather.mixed_trees import Overrides
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.tree_runs import TreeRun, is_yet_to_come, walk_of
from bondsmith.git.trees import FOLDER
from bondsmith.runners.commands.base_form import BaseForm, GateChange
from bondsmith.runners.commands.scripts import Standing
from bondsmith.runners.selection import Selection
from bondsmith.verbs.rules.gate_runs import needs_baseline


@dataclass(frozen=True)
class Restored:
    """A tree with some of a Gate's files put back."""

    tree: str
    files: Mapping[str, Versions]


@dataclass(frozen=True)
class Restorer:
    """Puts one Gate's files back as they were in the commit `old`."""

    sources: Sources
    repo: str
    gate: str
    old: str
    allowed: TestSelector  # these keep their new form

    async def forms(self, new: str) -> dict[str, BaseForm]:
        store = self.sources.stores[self.repo]
        if self.old == new or await is_yet_to_come(self.repo, self.gate, self.old, self.sources):
            return {}
        if not await in_thread(self._forms, new, {}):  # which spares most changes the search for renames
            return {}
        changes = await store.changes(self.old, new)
        renames = {each.old: each.new for each in changes if each.old and each.new and each.old != each.new}
        return await in_thread(self._forms, new, renames)

    async def restore(self, new: str, forms: Mapping[str, BaseForm], least: Standing) -> Restored:
        """Returns `new` with the base form of each file that is not allowed, and stands at least so high."""
        chosen = {path: form for path, form in forms.items() if form.standing >= least and not self.allowed.file(path)}
        overrides, files = await in_thread(self._overrides, new, chosen)
        return Restored(await self.sources.stores[self.repo].compose(new, overrides), files)

    async def run(self, tree: str) -> RunAndBaseline:
        result = await fact(TreeRun(self.repo, self.gate, tree), self.sources)
        scope = self.sources.scope
        if not needs_baseline(result, reports=scope.repos[self.repo].config.has_report(self.gate)):
            return RunAndBaseline(result)
        baseline = BaselineRun(self.repo, self.gate, scope.commits[self.repo].base)
        return RunAndBaseline(result, await fact(baseline, self.sources))

    def _forms(self, new: str, renames: Mapping[str, str]) -> dict[str, BaseForm]:
        store = self.sources.stores[self.repo]
        if not (changed := store.changed_paths(self.old, new)):
            return {}
        walk = walk_of(self.sources, self.repo, self.gate, self.old)
        return GateChange(walk, tree_of(store, new), changed, renames).base_forms()

    def _overrides(self, new: str, forms: Mapping[str, BaseForm]) -> tuple[Overrides, dict[str, Versions]]:
        store = self.sources.stores[self.repo]
        before, after = tree_of(store, self.old), tree_of(store, new)
        overrides: Overrides = {}
        for path, form in forms.items():
            entry = store.entry(self.old, path)
            is_as_it_was = entry and entry.mode != FOLDER and form.content == before.read(path)
            overrides[path] = entry if is_as_it_was else form.content
        return overrides, {path: Versions(path, path, shown(before, path), shown(after, path)) for path in forms}


@gathers(WithBaseForms)
async def with_base_forms(need: WithBaseForms, sources: Sources) -> BaseFormRuns:
    """Goes back to where the Task began, and to where the Feature did: one Task may not loosen a Gate for the next.

    The files that are sure to be the Gate's are also put back alone. Beside them, the old form of a file that is in
    truth code could hide that the new code fails.
    """
    scope, commits = sources.scope, sources.scope.commits[need.repo]
    began, runs, excused = commits.base, dict[str, BaseFormRun](), set[str]()
    for old in dict.fromkeys([began, commits.fork or began]):
        allowed = TestSelector.of(scope.allowed if old == began else (*scope.allowed, *scope.allowed_in_feature))
        restorer = Restorer(sources, need.repo, need.gate, old, allowed)
        forms = await restorer.forms(need.commit)
        excused.update(filter(allowed.file, forms))
        for least in (Standing.SURE, Standing.LIKELY) if forms else ():
            restored = await restorer.restore(need.commit, forms, least)
            if not restored.files or restored.tree in runs:
                continue
            run, earlier = await restorer.run(restored.tree), None
            if not run.result.passed and (old != began or least is not Standing.SURE):
                earlier = await restorer.run((await restorer.restore(began, await restorer.forms(began), least)).tree)
            runs[restored.tree] = BaseFormRun(restored.files, run, earlier)
    return BaseFormRuns(tuple(runs.values()), tuple(sorted(excused)))


@gathers(OldTestsAndScripts)
async def old_tests_and_scripts(need: OldTestsAndScripts, sources: Sources) -> BaseFormRun | None:
    restorer = Restorer(sources, need.repo, need.gate, need.old, TestSelector.of(sources.scope.allowed))
    if not await restorer.forms(need.new):
        return None
    first = await fact(OldTestsOnNewCode(*need.change), sources)
    tree = first.result.tree
    restored = await restorer.restore(tree, await restorer.forms(tree), Standing.SURE)
    if not restored.files:
        return None
    selection = Selection(tuple(dict.fromkeys(test.name for test in first.canary)))
    result = await fact(TreeRun(need.repo, need.gate, restored.tree, selection), sources)
    others = result.tests and tuple(test for test in result.tests if test.name not in selection.canaries)
    return BaseFormRun(restored.files, RunAndBaseline(result.but(tests=others)))
