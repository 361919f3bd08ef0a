"""Finds the packages that a change has given their first tests, and makes a Gate for each.

A config is fixed before the change is written, so it cannot name them.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from bondsmith.config.repo import Gate, RepoConfig
from bondsmith.facts.results import within
from bondsmith.runners.complete import complete
from bondsmith.runners.detect import place_name
from bondsmith.runners.paths import is_foreign, matches
from bondsmith.runners.port import Runner
from bondsmith.runners.proposal import Proposal, RepoFiles
from bondsmith.runners.registry import detected, runner_of, runners
from bondsmith.runners.tree import Tree, parents


def first_tests(config: RepoConfig, old: Tree, new: Tree, changed: Collection[str]) -> set[str]:
    """Returns the changed files with tests whose package had none, and is no Gate's own. It starts no program."""
    found = set[str]()
    for kind in runners().values():
        if tests := [path for path in changed if _holds_tests(kind, path, new)]:
            packages = {*RepoFiles(new, None, {}).projects(kind.project_files), "."}
            owners = {path: _nearest(path, packages) for path in tests}
            fresh = {each for each in set(owners.values()) if _is_fresh(each, kind, packages, config, old)}
            found.update(path for path in tests if owners[path] in fresh)
    return found


def gates_for(tests: Collection[str], config: RepoConfig, old: Tree, repo: RepoFiles) -> dict[str, Gate]:
    """Detects a Gate for each package that holds one of these test files, under a name that the config lacks."""
    suites = {each.cwd: each for kind in runners().values() for each in kind.unread_suites(repo)}
    proposals = [*detected(repo), *suites.values()]
    gates: dict[str, Gate] = {}
    for proposal in _holding(tests, proposals, config, old):
        stem = f"{proposal.role}-{place_name(proposal)}"
        names = (stem if number == 1 else f"{stem}-{number}" for number in range(1, len(config.gates) + len(gates) + 2))
        gates[next(name for name in names if name not in config.gates and name not in gates)] = _gate(proposal, config)
    return complete(RepoConfig(gates=gates), "detected", [old, repo.tree]).gates if gates else {}


def _holding(
    tests: Collection[str], proposals: Sequence[Proposal], config: RepoConfig, old: Tree
) -> Iterator[Proposal]:
    for proposal in proposals:
        kind = runners()[proposal.tool]
        packages = {".", *(each.cwd for each in proposals if runners()[each.tool].suffixes == kind.suffixes)}
        holds_one = any(path.endswith(kind.suffixes) and _nearest(path, packages) == proposal.cwd for path in tests)
        if holds_one and _is_fresh(proposal.cwd, kind, packages, config, old):
            yield proposal


def _gate(proposal: Proposal, config: RepoConfig) -> Gate:
    """Installs in `before`, and not in `[setup]`, where what a new package runs would reach the other Gates."""
    install = proposal.install
    is_own = install.folder == proposal.cwd and not (proposal.cwd == "." and install.run in (config.setup.run or ""))
    before = install.run if is_own and install.run else None
    runner = proposal.tool if proposal.role == "test" else None
    return Gate(run=proposal.run, cwd=proposal.cwd, role=proposal.role, runner=runner, before=before)


def _holds_tests(kind: type[Runner], path: str, tree: Tree) -> bool:
    if not path.endswith(kind.suffixes) or is_foreign(path):
        return False
    return (kind.tests_in_code or matches(kind.test_paths, path)) and bool(re.search(kind.test_sign, tree.source(path)))


def _nearest(path: str, packages: Collection[str]) -> str:
    return next(folder for folder in parents(path) if folder in packages)


def _is_fresh(folder: str, kind: type[Runner], packages: Collection[str], config: RepoConfig, old: Tree) -> bool:
    """Whether a package has no Gate for its language, and had no test: else the user has chosen how it is run."""
    own = (runner for name, gate in config.gates.items() if gate.cwd == folder and (runner := runner_of(config, name)))
    if any(runner.suffixes in ((), kind.suffixes) for runner in own):
        return False
    files = (path for path in old.files if within(path, folder) and path.endswith(kind.suffixes))
    return not any(_nearest(path, packages) == folder and _holds_tests(kind, path, old) for path in files)
