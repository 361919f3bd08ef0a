"""Keeps count of each host's slots, and chooses the host for a piece of work and the order in which work is served."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import inf
from pathlib import Path
from typing import Generic

import anyio
from anyio.abc import TaskGroup

from bondsmith.base.errors import BadInput, BondsmithError, EnvironmentFailed, nearest
from bondsmith.base.names import LOCAL
from bondsmith.config.settings import HostSettings
from bondsmith.hosts.local import LocalHost
from bondsmith.hosts.port import Host, HostLost, Offer, PoolOptions, SlotKind, T
from bondsmith.views import hosts

KINDS: tuple[SlotKind, ...] = ("gate", "worker")
RETURN_SECONDS = 600  # how long work waits for the only host that can run it to come back
FIRST_ANSWER_SECONDS = 7  # the same for one that has never answered, and so is more likely a mistake


def make_host(name: str, settings: HostSettings, options: PoolOptions) -> Host:
    if name == LOCAL:
        return LocalHost(options, {kind: int(count) for kind, count in settings.slots.items()})
    from bondsmith.hosts.remote.host import RemoteHost

    return RemoteHost(name, settings, options)


class HostState:
    host: Host  # from the first time that it is needed

    def __init__(self, name: str, settings: HostSettings, options: PoolOptions, busy: Counter[SlotKind]) -> None:
        self.name, self.settings, self._options = name, settings, options
        self.busy = busy  # shared with the state that this one replaced, whose work may still run
        self.offer: Offer | None = None  # None while it does not answer
        self.platform: str | None = None
        # Hosts with the same labels are taken to have the same tools, unless their tables say which they have.
        self.build = settings.build or repr((name == LOCAL, sorted(settings.labels)))
        self.problem: BondsmithError | None = None
        self.watched = self.given_up = False
        self.warm_repos: set[str] = set()  # those that it has checkouts of
        self._leases, self._retired = 0, False
        self._watching = anyio.CancelScope()
        self._timeout, self._failing_since = FIRST_ANSWER_SECONDS, inf

    def serves(self, kind: SlotKind, label: str | None) -> bool:
        return self.settings.slots[kind] != 0 and self.has_label(label)

    def has_label(self, label: str | None) -> bool:
        return not label or label in (self.name, *self.settings.labels)

    def free(self, kind: SlotKind) -> int:
        return self.offer.slots[kind] - self.busy[kind] if self.offer else 0

    def take(self, kind: SlotKind, repo: str) -> None:
        self.busy[kind] += 1
        self._leases += 1
        if repo:
            self.warm_repos.add(repo)

    def give_back(self, kind: SlotKind) -> None:
        self.busy[kind] -= 1
        self._leases -= 1
        if self._retired:
            self.retire()

    def retire(self) -> None:
        """Disconnects once its last slot is free, since it is no longer in the settings."""
        self._retired = True
        if not self._leases:
            self._watching.cancel()

    def start(self, tasks: TaskGroup, changed: Callable[[], None]) -> None:
        """Connects to the host anew. `changed` is called whenever its status changes."""
        if self._leases:
            return

        async def watch(host: Host, scope: anyio.CancelScope) -> None:
            with scope:
                await host.watch(partial(self._update, changed))

        self._watching.cancel()
        self.watched, self.given_up, self.problem = True, False, None
        self._timeout, self._failing_since = FIRST_ANSWER_SECONDS, inf
        self.host, self._watching = make_host(self.name, self.settings, self._options), anyio.CancelScope()
        tasks.start_soon(watch, self.host, self._watching)

    def _update(self, changed: Callable[[], None], status: Offer | BondsmithError) -> None:
        if isinstance(status, Offer):
            self.offer, self.problem, self.given_up = status, None, False
            self.platform = status.platform
            self._timeout, self._failing_since = RETURN_SECONDS, inf
        else:
            now = anyio.current_time()
            self.offer, self.problem, self._failing_since = None, status, min(self._failing_since, now)
            self.given_up = not isinstance(status, HostLost) or now - self._failing_since >= self._timeout
        changed()

    def describe(self) -> hosts.HostStatus:
        row = hosts.unused(self.name, self.settings) | {"busy": {kind: self.busy[kind] for kind in KINDS}}
        if self.offer:
            return row | {"state": "up", "platform": self.offer.platform, "slots": self.offer.slots}
        if self.problem:
            return row | {"state": "down", "problem": self.problem.what}
        return row | {"state": "connecting"} if self.watched else row


@dataclass
class HostAffinity:
    """Shared by the runs that are compared with each other. The first to be placed decides where all go."""

    platform: str | None = None
    build: str | None = None  # only preferred: it is ignored when no host of that build answers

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
