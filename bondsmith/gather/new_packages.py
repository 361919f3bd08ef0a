"""Gathers the Gates that a change calls for, and that its repo's config lacks: one for each package that it adds."""

from bondsmith.base.event_loop import in_thread
from bondsmith.config.repo import DETECTED, Gate, RepoConfig
from bondsmith.facts.needs import OfCommit, OfRepo
from bondsmith.facts.results import within
from bondsmith.facts.runs import AddedGates, GateRun
from bondsmith.gates.repo_config import tree_of
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.runners.new_packages import first_tests, gates_for
from bondsmith.runners.proposal import RepoFiles
from bondsmith.runners.registry import runner_of


class NewPackages(OfRepo[dict[str, Gate]]):
    """What `AddedGates` comes to, whichever condition asks."""


class UnrunTests(OfCommit[set[str]]):
    """The test files of new packages that are in no Gate's report."""


@gathers(AddedGates)
async def added_gates(need: AddedGates, sources: Sources) -> dict[str, Gate]:
    return await fact(NewPackages(need.repo), sources)


@gathers(NewPackages)
async def new_packages(need: NewPackages, sources: Sources) -> dict[str, Gate]:
    """Looks at the Task's base first, so that a Task has no say in the Gate of a package that an earlier one added."""
    repo, commits, store = sources.scope.repos[need.repo], sources.scope.commits[need.repo], sources.stores[need.repo]
    fork, added = commits.fork or commits.base, dict[str, Gate]()

    def detect(commit: str, tests: set[str]) -> dict[str, Gate]:
        tokens = sources.settings.forge_token_variables
        files = RepoFiles(tree_of(store, commit), store.origin.working_tree, sources.env, "check", tokens)
        return gates_for(tests, repo.config.with_gates(added), tree_of(store, fork), files)

    for commit in dict.fromkeys([commits.base, commits.head]):
        if commit != fork and (tests := await fact(UnrunTests(need.repo, commit), sources)):
            found = await in_thread(detect, commit, tests)
            head = await in_thread(tree_of, store, commits.head)
            added |= {name: gate for name, gate in found.items() if head.is_folder(gate.cwd)}
    return added | _leaving_out(added, repo.config) if added and repo.config_source == DETECTED else added


@gathers(UnrunTests)
async def unrun_tests(need: UnrunTests, sources: Sources) -> set[str]:
    config, commits = sources.scope.repos[need.repo].config, sources.scope.commits[need.repo]
    store, fork = sources.stores[need.repo], commits.fork or commits.base

    def candidates() -> set[str]:
        changed = store.changed_paths(fork, need.commit)
        return first_tests(config, tree_of(store, fork), tree_of(store, need.commit), changed)

    tests = await in_thread(candidates)
    for gate in config.test_gates if tests else ():
        result = await fact(GateRun(need.repo, gate, need.commit), sources)
        tests -= {test.file for test in result.tests or () if test.name}
    return tests


def _leaving_out(added: dict[str, Gate], config: RepoConfig) -> dict[str, Gate]:
    """Returns the detected Gates that would trip over a new package inside their folder, told to leave it out."""
    changed = {}
    for name, gate in config.gates.items():
        inside = sorted({each.cwd for each in added.values() if within(each.cwd, gate.cwd)} - {gate.cwd})
        if inside and (runner := runner_of(config, name)):
            changed[name] = gate.but(run=runner.leaving_out(inside))
    return changed
