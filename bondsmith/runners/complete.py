"""Fills in what a config leaves unsaid: each test Gate's runner, and all of its test paths from the repo's root."""

import re
from collections.abc import Iterator, Mapping, Sequence

from bondsmith.base.errors import BadInput, nearest
from bondsmith.base.userfiles import Mistake, Mistakes
from bondsmith.config.repo import ANY_JUNIT, Gate, RepoConfig, Tests
from bondsmith.facts.results import within
from bondsmith.runners.paths import literal, under
from bondsmith.runners.port import Runner
from bondsmith.runners.proposal import RepoFiles
from bondsmith.runners.registry import dependency_folders, detected, is_runner, runners
from bondsmith.runners.tree import Tree, join

_HELPER = re.compile("help|util|support|fixture|common|data|mock|fake|stub", re.I)
_BEFORE_A_RUNNER = r"\s*(?:\w+=\S* +)*(?:(?:uv|poetry|pdm) run |npx |pnpm exec )?(?:\S*/)?(?:python[\d.]* (?:-m )?)?"
_NO_TEST_FILES = re.compile(r" --?(bench|fuzz|doc|no-run|co\b|collect|list|version)| bench\b")
_SCRIPT_FILES = {r"\bmake\b": "Makefile", r"\bjust\b": "justfile"}


def complete(config: RepoConfig, source: object, trees: Sequence[Tree]) -> RepoConfig:
    """Checks and completes a config. `trees` are those that the config will judge, the base first."""
    if mistakes := list(_mistakes(config, str(source))):
        raise Mistakes(mistakes)
    named = config.but(gates={name: _with_runner(config, name, trees) for name in config.gates})
    return named.but(gates={name: _with_paths(named, name, trees) for name in named.gates})


def with_flow_gates(config: RepoConfig, gates: Mapping[str, Gate], source: str, trees: Sequence[Tree]) -> RepoConfig:
    """Adds a Flow's Gates to a repo's completed config. None may take the place of one of the repo's."""
    if clash := next((name for name in gates if name.casefold() in map(str.casefold, config.gates)), None):
        what = f"brings a Gate named {clash!r}, and the repo has one of that name"
        raise BadInput(what, where=source, fix="rename the repo's, or the Flow's in a copy: bondsmith flow copy")
    return config.with_gates(complete(RepoConfig(gates=dict(gates)), source, trees).gates) if gates else config


def _mistakes(config: RepoConfig, source: str) -> Iterator[Mistake]:
    tables: dict[str, Tests] = {"tests": config.tests, **{f"gates.{name}": gate for name, gate in config.gates.items()}}
    for place, tests in tables.items():
        if tests.runner is not None and not is_runner(tests.runner):
            fix = f'{nearest(tests.runner, runners())} ("{ANY_JUNIT}" is any other runner that writes JUnit XML)'
            yield Mistake(source, f"{place}.runner", f"{tests.runner[:60]!r} is not a known runner", fix)


def _with_runner(config: RepoConfig, name: str, trees: Sequence[Tree]) -> Gate:
    gate = config.gates[name]
    if gate.runner or gate.report == "none":
        return gate
    if not (config.role_of(name) == "test" or gate.writes_report):
        return gate if gate.role else gate.but(runner=_started_directly(gate.run))
    if config.tests.runner and len(config.select("role:test")) <= 1:
        return gate.but(runner=config.tests.runner)
    return gate.but(runner=_named_in(gate.run) or config.tests.runner or _started_by(gate, trees))


def _named_in(text: str) -> str | None:
    found = [name for name, runner in runners().items() if re.search(runner.command, text)]
    return found[0] if len(found) == 1 else None


def _started_directly(run: str) -> str | None:
    """The runner that a command begins with, unless it is told to do something other than run test files."""
    starts = (name for name, runner in runners().items() if re.match(f"{_BEFORE_A_RUNNER}(?:{runner.command})", run))
    return None if _NO_TEST_FILES.search(run) else next(starts, None)


def _started_by(gate: Gate, trees: Sequence[Tree]) -> str | None:
    """The runner in the script, Makefile or manifest that a command uses."""
    known = _SCRIPT_FILES | dict(pair for runner in runners().values() for pair in runner.script_files.items())
    files = [file for command, file in known.items() if re.search(command, gate.run)] + gate.run.split()[:20]
    for tree in trees:
        for file in files:
            path = join(gate.cwd, file)
            if path in tree and (found := _named_in(tree.text(path)) or _detected(gate, tree, file)):
                return found
    return ANY_JUNIT if gate.writes_report else None


def _detected(gate: Gate, tree: Tree, file: str) -> str | None:
    repo = RepoFiles(tree, None, {})
    found = detected(repo, [runner for runner in runners().values() if runner.manifest == file])
    return next((each.tool for each in found if within(each.cwd, gate.cwd)), None)


def _with_paths(config: RepoConfig, name: str, trees: Sequence[Tree]) -> Gate:
    gate, tests = config.gates[name], config.tests_of(name)
    if not config.has_report(name):
        return gate
    kind = runners()[tests.runner or ANY_JUNIT]
    own_config = under(gate.cwd, kind.config_paths) + tuple(f"/{each}" for each in kind.config_paths if gate.cwd != ".")
    if tests.paths:
        return gate.but(paths=tuple(dict.fromkeys((*own_config, *_from_root(tests.paths, gate.cwd)))))
    installed = (f"!{folder}/" for folder in (*dependency_folders(), ".venv"))
    named = (pattern for base in trees[:1] for pattern in kind.named_test_paths(gate, base))
    defaults = gate.but(paths=(*own_config, *under(gate.cwd, kind.test_paths), *named, *installed))
    runner = kind(config.but(gates={**config.gates, name: defaults}), name)
    return defaults.but(paths=(*defaults.paths, *(f"!{literal(path)}" for path in _really_code(runner, trees))))


def _really_code(runner: Runner, trees: Sequence[Tree]) -> Iterator[str]:
    """The code that is only named like tests. A change cannot make code of a test helper by importing it."""
    for index, tree in enumerate(trees):
        for path in runner.named_like_tests(tree):
            if not index or not (path in trees[0] or _HELPER.search(path.rpartition("/")[2])):
                yield path


def _from_root(patterns: tuple[str, ...], cwd: str) -> Iterator[str]:
    """Reads each pattern from the root and from the Gate's folder, since people write both."""
    for pattern in patterns:
        yield pattern
        if not within(pattern.lstrip("!/"), cwd):
            yield from under(cwd, [pattern])
