"""All that decides a Gate's result, and so the key that it is kept under."""

from dataclasses import dataclass
from functools import cached_property

from bondsmith.evidence.gates import environment
from bondsmith.evidence.gates.request import GateRequest
from bondsmith.evidence.gates.setting_up import Provisions, digest
from bondsmith.evidence.runners.port import Runner
from bondsmith.evidence.runners.registry import runner_of


@dataclass(frozen=True)
class Plan:
    request: GateRequest
    tree: str  # with its submodules
    provisions: Provisions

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
