"""A host in a pool: whether it answers, and how many of its slots are taken."""

from collections import Counter
from collections.abc import Callable
from math import inf

import anyio
from anyio.abc import TaskGroup

from bondsmith.base.errors import BondsmithError
from bondsmith.base.names import LOCAL
from bondsmith.config.hosts import HostSettings
from bondsmith.hosts.local import LocalHost
from bondsmith.hosts.port import Host, HostLost, Offer, PoolOptions, SlotKind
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

        def report(status: Offer | BondsmithError) -> None:
            self._update(status)
            changed()

        async def watch(host: Host, scope: anyio.CancelScope) -> None:
            with scope:
                await host.watch(report)

        self._watching.cancel()
        self.watched, self.given_up, self.problem = True, False, None
        self._timeout, self._failing_since = FIRST_ANSWER_SECONDS, inf
        self.host, self._watching = make_host(self.name, self.settings, self._options), anyio.CancelScope()
        tasks.start_soon(watch, self.host, self._watching)

    def _update(self, status: Offer | BondsmithError) -> None:
        if isinstance(status, Offer):
            self.offer, self.problem, self.given_up = status, None, False
            self.platform = status.platform
            self._timeout, self._failing_since = RETURN_SECONDS, inf
        else:
            now = anyio.current_time()
            self.offer, self.problem, self._failing_since = None, status, min(self._failing_since, now)
            self.given_up = not isinstance(status, HostLost) or now - self._failing_since >= self._timeout

    def describe(self) -> hosts.HostStatus:
        row = hosts.unused(self.name, self.settings) | {"busy": {kind: self.busy[kind] for kind in KINDS}}
        if self.offer:
            return row | {"state": "up", "platform": self.offer.platform, "slots": self.offer.slots}
        if self.problem:
            return row | {"state": "down", "problem": self.problem.what}
        return row | {"state": "connecting"} if self.watched else row
