"""Everything that Facts are gathered from, and that an action works on."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bondsmith.config.settings import Settings
from bondsmith.hosts.port import OnWait
from bondsmith.proof.facts import Need
from bondsmith.proof.results import GateResult
from bondsmith.proof.scope import Scope
from bondsmith.store.documents import DocumentFolder
from bondsmith.store.home import Home

if TYPE_CHECKING:
    import anyio

    from bondsmith.evidence.gates.service import GateService
    from bondsmith.evidence.git.store import Store


@dataclass
class Asked:
    """A Need that is being gathered, or has been."""

    done: anyio.Event
    found: object = None


@dataclass(frozen=True)
class Sources:
    home: Home
    settings: Settings
    scope: Scope
    stores: Mapping[str, Store]  # by repo name
    gates: GateService
    env: Mapping[str, str]  # of the command that started the run, with its secrets
    on_wait: OnWait
    on_gate: Callable[[GateResult, bool], None] = lambda result, cached: None  # told of each result that is used
    rerun: str = ""  # a failed Gate result is used again only if it was made under this same mark
    documents: DocumentFolder | None = None  # `check` has none
    clones: Mapping[str, Path] = field(default_factory=dict)  # the Worker's, by repo name
    on_fact: Callable[[Need[Any], object], None] = lambda need, found: None
    asked: dict[Need[Any], Asked] = field(default_factory=dict)  # within one `gather`
