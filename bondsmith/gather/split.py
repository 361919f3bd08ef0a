"""Which part of a change is tests, and which is code: by path, and by region where one file holds both."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from bondsmith.config.repo import RepoConfig
from bondsmith.gates.repo_config import tree_of
from bondsmith.git.store import Store
from bondsmith.runners.paths import matches
from bondsmith.runners.port import Regions, Runner
from bondsmith.runners.registry import runner_of
from bondsmith.runners.renames import completed, loses_a_name


class Suite:
    """What a repo's config counts as tests."""

    def __init__(self, config: RepoConfig) -> None:
        self.runners = {gate: runner for gate in config.gates if (runner := runner_of(config, gate))}
        own = [runner.tests.paths for runner in self.runners.values()]
        self._paths = tuple(dict.fromkeys(own or [config.tests_of(gate).paths for gate in config.select("role:test")]))

    def is_test(self, path: str) -> bool:
        return any(matches(patterns, path) for patterns in self._paths)

    def readers(self, path: str) -> list[Runner]:
        """Returns the runners that can read this file as source."""
        return [runner for runner in self.runners.values() if path.endswith(runner.suffixes)]


class Split:
    def __init__(self, suite: Suite, store: Store, old: str, new: str, moves: Mapping[str, str]) -> None:
        """`moves` are the renames that git sees, from the old path to the new. `renames` are those of code."""
        self.suite, self.store, self.old_commit, self.new_commit = suite, store, old, new
        self.old, self.new = tree_of(store, old), tree_of(store, new)
        changed = store.changed_paths(old, new)
        self.moves = moves = completed(moves, changed, self.old, self.new)
        for path in changed:
            for runner in suite.runners.values():
                runner.require_readable(path, self.old, self.new)
        self.test_files = [path for path in changed if suite.is_test(path)]
        self.code_files = [path for path in changed if not suite.is_test(path)]
        self.renames = {source: target for source, target in moves.items() if not suite.is_test(source)}

    @cached_property
    def renames_anything(self) -> bool:
        """Whether the old tests' imports may have something to follow."""
        named = (
            path for path in self.code_files if self.suite.readers(path) or path.endswith(("go.mod", "Cargo.toml"))
        )
        return bool(self.renames) or any(loses_a_name(self.old.source(path), self.new.source(path)) for path in named)

    @cached_property
    def mixed(self) -> dict[tuple[str, str], list[Regions]]:
        """The files of code whose test regions differ or move, each by its old and its new path."""
        moves = {source: target for source, target in self.renames.items() if not self.suite.is_test(target)}
        targets = set(moves.values())
        pairs = [(path, moves.get(path, path)) for path in self.code_files if path not in targets]
        return {pair: regions for pair in pairs if (regions := list(self._changed_regions(*pair)))}

    @property
    def mixed_files(self) -> list[str]:
        return list(dict.fromkeys(path for pair in self.mixed for path in pair))

    @property
    def changed_tests(self) -> list[str]:
        """The test files that differ, and the mixed files whose test regions do."""
        differing = (
            new
            for (old, new), regions in self.mixed.items()
            if any(each.tests(self.old.read(old)) != each.tests(self.new.read(new)) for each in regions)
        )
        return [*self.test_files, *differing]

    def _changed_regions(self, old: str, new: str) -> Iterator[Regions]:
        for runner in self.suite.runners.values():
            if regions := runner.regions(new, self.new) or runner.regions(old, self.old):
                before, after = regions.tests(self.old.read(old)), regions.tests(self.new.read(new))
                if before != after or (before and old != new):
                    yield regions
