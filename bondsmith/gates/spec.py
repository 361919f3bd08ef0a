"""What the GateService is asked."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from bondsmith.config.repo import Gate, RepoConfig
from bondsmith.gates import environment
from bondsmith.gates.setup import TreeSetup, digest
from bondsmith.runners.port import Runner
from bondsmith.runners.registry import runner_of

if TYPE_CHECKING:
    from bondsmith.gather.sources import Sources
    from bondsmith.git.store import Store


@dataclass(frozen=True)
class GateRequest:
    sources: Sources
    repo: str
    gate: str
    tree: str  # or a commit
    canaries: tuple[str, ...] = ()  # the tokens of those in the tree
    alone: bool = False  # run only the canaries, where the runner can be told so
    repeat: int = 0  # each number is a run of its own, for tests that are declared flaky

    @property
    def store(self) -> Store:
        return self.sources.stores[self.repo]

    @property
    def config(self) -> RepoConfig:
        return self.sources.scope.repos[self.repo].config

    @property
    def definition(self) -> Gate:
        return self.config.gates[self.gate]


@dataclass(frozen=True)
class GateSpec:
    request: GateRequest
    tree: str  # with its submodules
    provisions: TreeSetup

    @cached_property
    def runner(self) -> Runner | None:
        return runner_of(self.request.config, self.request.gate)

    @cached_property
    def script(self) -> str:
        request = self.request
        return self.runner.script(request.canaries, request.alone) if self.runner else request.definition.run

    @cached_property
    def key(self) -> str:
        gate, sources = self.request.definition, self.request.sources
        env = environment.that_matters(environment.less_forge_tokens(sources.env, sources.settings), gate.env)
        given = (
            self.request.gate,
            self.script,
            self.runner and self.runner.name,
            self.provisions.stamp(local=True),
            env,
        )
        return digest(self.tree, gate.model_dump(), self.provisions.setup.model_dump(), *given, self.request.repeat)

    @property
    def keep(self) -> list[str]:
        """The same for all of a repo's Gates, since they share its checkouts."""
        config = self.request.config
        warm = {pattern for name in config.gates if (runner := runner_of(config, name)) for pattern in runner.warm}
        return [*(f"/{path}" for path in config.setup.keep), *sorted(warm)]
