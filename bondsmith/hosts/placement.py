"""Chooses the host for a piece of work, and the order in which waiting work is served."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Generic

from bondsmith.base.errors import BadInput, EnvironmentFailed, nearest
from bondsmith.base.names import LOCAL
from bondsmith.hosts.host_state import HostState
from bondsmith.hosts.port import SlotKind, T


@dataclass
class HostAffinity:
    """Shared by the runs that are compared with each other. The first to be placed decides where all go."""

    platform: str | None = None
    build: str | None = None  # this one gives way when no host of that build answers

    def admits(self, platform: str | None) -> bool:
        return None in (self.platform, platform) or self.platform == platform


@dataclass(frozen=True)
class SlotRequest:
    kind: SlotKind
    owner: str
    label: str | None
    repo: str
    like: HostAffinity

    def fits(self, host: HostState) -> bool:
        return host.serves(self.kind, self.label) and self.like.admits(host.platform)

    def free_among(self, hosts: list[HostState]) -> list[HostState]:
        able = list(filter(self.fits, hosts))
        alike = [host for host in able if host.build == self.like.build and not host.problem]
        return [host for host in alike or able if host.free(self.kind) > 0]

    def take_best_of(self, hosts: list[HostState]) -> HostState:
        """Takes a slot on a host with a warm checkout, or else on the one with the most room."""
        best = max(self.free_among(hosts), key=lambda host: (self.repo in host.warm_repos, host.free(self.kind)))
        best.take(self.kind, self.repo)
        self.like.platform, self.like.build = best.platform, best.build
        return best

    def waits_for(self, hosts: list[HostState], settings: Path) -> str:
        """Says what the work waits for. Raises where waiting could not help."""
        if not (able := [host for host in hosts if self.fits(host)]):
            raise self._no_host(hosts, settings)
        if all(host.given_up for host in able):
            problem = able[0].problem
            assert problem
            kind = BadInput if isinstance(problem, BadInput) else EnvironmentFailed
            raise kind(problem.what, where=problem.where, fix=problem.fix)
        if any(host.offer for host in able):
            return f"a {self.kind.title()} slot" + (f" on a host labelled {self.label}" if self.label else "")
        first = next(host for host in able if not host.given_up)
        if first.name == LOCAL:
            return ""  # it is about to answer
        return f"host {first.name}" + (f": {first.problem.what}" if first.problem else " to answer")

    def _no_host(self, hosts: list[HostState], settings: Path) -> BadInput:
        what, fix = f"no host has a {self.kind.title()} slot", f"set {self.kind}_slots to 1 or more"
        labels = {label for host in hosts for label in (host.name, *host.settings.labels)}
        if self.label and self.label not in labels:
            fix = f"add it to the `labels` of a host, or {nearest(self.label, labels)}"
            return BadInput(f"no host has the label {self.label!r}", where=settings, fix=fix)
        if self.label:
            what, fix = f"{what} and the label {self.label!r}", f"{fix} on the host with that label"
        elif any(host.serves(self.kind, None) for host in hosts):
            what, fix = f"{what} on {self.like.platform}, where this proof began", "resume, to make the proof again"
        return BadInput(what, where=settings, fix=fix)


class FairQueue(Generic[T]):
    """Serves first the owner that holds the fewest slots, and then the one that was served longest ago."""

    def __init__(self) -> None:
        self._waiting: dict[str, dict[T, None]] = {}  # each an ordered set
        self._held: Counter[str] = Counter()
        self._served: Counter[str] = Counter()
        self._clock = itertools.count(1)

    def join(self, owner: str, waiter: T) -> None:
        self._waiting.setdefault(owner, {})[waiter] = None

    def leave(self, owner: str, waiter: T) -> None:
        self._waiting.get(owner, {}).pop(waiter, None)
        if not self._waiting.get(owner):
            self._waiting.pop(owner, None)

    def serve(self, owner: str, waiter: T) -> None:
        self.leave(owner, waiter)
        self._held[owner] += 1
        self._served[owner] = next(self._clock)

    def give_back(self, owner: str) -> None:
        self._held[owner] -= 1

    def __iter__(self) -> Iterator[T]:
        for owner in sorted(self._waiting, key=lambda owner: (self._held[owner], self._served[owner])):
            yield from self._waiting[owner]
