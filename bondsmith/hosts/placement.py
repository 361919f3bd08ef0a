"""Which host a piece of work goes to, and what it waits for until then."""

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

    def fits(self, member: HostState) -> bool:
        return member.serves(self.kind, self.label) and self.like.admits(member.platform)

    def free_among(self, members: list[HostState]) -> list[HostState]:
        able = list(filter(self.fits, members))
        alike = [member for member in able if member.build == self.like.build and not member.problem]
        return [member for member in alike or able if member.free(self.kind) > 0]

    def take_best_of(self, members: list[HostState]) -> HostState:
        """One with a warm checkout, or else the one with the most room."""
        best = max(self.free_among(members), key=lambda member: (self.repo in member.has_run, member.free(self.kind)))
        best.take(self.kind, self.repo)
        self.like.platform, self.like.build = best.platform, best.build
        return best

    def waits_for(self, members: list[HostState], settings: Path) -> str:
        """Raises where waiting could not help."""
        if not (able := [member for member in members if self.fits(member)]):
            raise self._no_host(members, settings)
        if all(member.given_up for member in able):
            problem = able[0].problem
            assert problem
            kind = BadInput if isinstance(problem, BadInput) else EnvironmentFailed
            raise kind(problem.what, where=problem.where, fix=problem.fix)
        if any(member.offer for member in able):
            return f"a {self.kind.title()} slot" + (f" on a host labelled {self.label}" if self.label else "")
        first = next(member for member in able if not member.given_up)
        if first.name == LOCAL:
            return ""  # it is about to answer
        return f"host {first.name}" + (f": {first.problem.what}" if first.problem else " to answer")

    def _no_host(self, members: list[HostState], settings: Path) -> BadInput:
        what, fix = f"no host has a {self.kind.title()} slot", f"set {self.kind}_slots to 1 or more"
        labels = {label for member in members for label in (member.name, *member.settings.labels)}
        if self.label and self.label not in labels:
            fix = f"add it to the `labels` of a host, or {nearest(self.label, labels)}"
            return BadInput(f"no host has the label {self.label!r}", where=settings, fix=fix)
        if self.label:
            what, fix = f"{what} and the label {self.label!r}", f"{fix} on the host with that label"
        elif any(member.serves(self.kind, None) for member in members):
            what, fix = f"{what} on {self.like.platform}, where this proof began", "resume, to make the proof again"
        return BadInput(what, where=settings, fix=fix)


class FairQueue(Generic[T]):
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
