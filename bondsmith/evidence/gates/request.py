"""What the GateService is asked."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from bondsmith.config.repo import Gate, RepoConfig
from bondsmith.errors import BondsmithError, Exit

if TYPE_CHECKING:
    from bondsmith.evidence.git.store import Store
    from bondsmith.evidence.sources import Sources


class SetupFailed(BondsmithError):
    """The repo's `[setup]` failed in a Worker's clone."""

    exit_code = Exit.HELD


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
