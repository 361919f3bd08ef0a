"""Makes a config for a repo that has none."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence

from bondsmith.config.repo import Gate, RepoConfig, Setup, Tests
from bondsmith.runners.paths import in_test_folder
from bondsmith.runners.proposal import Install, Proposal, RepoFiles
from bondsmith.runners.registry import detected, runners


def propose(*repos: RepoFiles) -> list[Proposal]:
    """The test Gates of the first tree that has tests, or else the best guess."""
    guesses: list[Proposal] = []
    for repo in repos:
        found = list(detected(repo))
        if sure := [proposal for proposal in found if proposal.has_tests and proposal.has_manifest]:
            return sorted(sure, key=lambda proposal: proposal.cwd)
        guesses = [each for each in found if each.has_tests] or guesses or found
    if not any(each.has_tests for each in guesses) and any(map(_has_unknown_tests, repos)):
        return []
    return [each for each in guesses if each.has_manifest] or guesses


def linters(repo: RepoFiles, test: Proposal) -> list[Proposal]:
    """Proposes at most one Gate of each role, among the linters of a test Gate's project."""
    found = {role: (tool, run) for role, tool, run in reversed([*runners()[test.tool].linters(repo, test.cwd)])}
    return [Proposal(tool, run, test.cwd, role, test.install) for role, (tool, run) in sorted(found.items())]


def _has_unknown_tests(repo: RepoFiles) -> bool:
    tests = (path for path in repo.tree.files if in_test_folder(path) or path.startswith("spec/"))
    known = (".md", *(suffix for each in runners().values() if each.detects_every_test for suffix in each.suffixes))
    return any(repo.tree.source(path).strip() for path in tests if not path.endswith(known))


def config_of(proposals: Sequence[Proposal]) -> RepoConfig:
    """Makes a config of proposals. A runner is named under [tests] if there is only one, and else in each test Gate."""
    tools = {proposal.tool for proposal in proposals if proposal.role == "test"}
    shared = tools.pop() if len(tools) == 1 else None
    gates = {name: _gate(name, proposal, shared) for name, proposal in zip(_names(proposals), proposals, strict=True)}
    installs = list(dict.fromkeys(proposal.install for proposal in proposals))
    return RepoConfig(gates=gates, tests=Tests(runner=shared), setup=_setup(installs))


def _gate(name: str, proposal: Proposal, shared: str | None) -> Gate:
    runner = proposal.tool if proposal.role == "test" and not shared else None
    role = None if name == proposal.role else proposal.role
    return Gate(run=proposal.run, cwd=proposal.cwd, role=role, runner=runner)


def _names(proposals: Sequence[Proposal]) -> Iterable[str]:
    """Names each Gate after its role, and where that is taken twice, its folder or its tool too."""
    roles, seen = Counter(proposal.role for proposal in proposals), Counter[str]()
    for proposal in proposals:
        name = proposal.role if roles[proposal.role] == 1 else f"{proposal.role}-{place_name(proposal)}"
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}-{seen[name]}"


def place_name(proposal: Proposal) -> str:
    return re.sub(r"[^\w-]+", "-", proposal.cwd.rpartition("/")[2]).strip("-")[:20] or proposal.tool


def _setup(installs: list[Install]) -> Setup:
    commands = (
        each.run if each.folder == "." else f"(cd {shlex.quote(each.folder)} && {each.run})"
        for each in installs
        if each.run
    )
    return Setup(
        run=" && ".join(dict.fromkeys(commands)) or None,
        when_changed=_all(each.when_changed for each in installs),
        keep=_all(each.keep for each in installs),
    )


def _all(groups: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(path for group in groups for path in group))
