"""Lets a run have a host to itself, among all the processes of a home, and tells any other whether it had company.

Each run shares a lock, which one that is to be alone takes whole. All pass a second lock on their way in, and the one
that waits to be alone keeps that, so that new runs cannot keep it waiting for ever.
"""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from bondsmith.base.files import rewrite, small_text
from bondsmith.base.locks import is_held, is_shared, locked
from bondsmith.facts.results import GateResult
from bondsmith.facts.scope import digest_of
from bondsmith.gates.spec import GateSpec
from bondsmith.hosts.port import OnWait, Slot
from bondsmith.hosts.runtime.sandbox import bubblewrap

BUSY_SECONDS, BUSY_SHARE = 0.05, 0.02  # a run that waits longer than both for a processor is on a busy machine


@dataclass(frozen=True)
class Turn:
    latest: Path  # names the run that began last
    name: str
    found_others: bool
    worker_slots: Path | None

    def had_company(self) -> bool:
        """Whether another Gate ran on the host at any time since this turn began, or a Worker runs there now."""
        workers = self.worker_slots.glob("*.lock") if self.worker_slots else ()
        return self.found_others or small_text(self.latest) != self.name or any(map(is_held, workers))


@asynccontextmanager
async def turn(home: Path, slot: Slot, on_wait: OnWait, *, alone: bool) -> AsyncIterator[Turn]:
    folder = home / "run" / "turns" / digest_of(slot.host)
    entrance, running, latest = folder / "entrance.lock", folder / "running.lock", folder / "latest"
    async with AsyncExitStack() as stack:
        if waits := is_held(running) or is_held(entrance) or (alone and is_shared(running)):
            on_wait("the other Gates to end, to run alone" if alone else "a Gate that runs alone")
        async with locked(entrance):
            found_others = not alone and is_shared(running)
            await stack.enter_async_context(locked(running, shared=not alone))
            rewrite(latest, name := os.urandom(8).hex())
        if waits:
            on_wait("")
        yield Turn(latest, name, found_others, home / "run" / "slots" / "worker" if slot.local else None)


def was_disturbed(result: GateResult, spec: GateSpec, own: Turn) -> bool:
    """Whether something other than its tree may have made a run fail. Only bubblewrap gives it ports of its own."""
    policy = result.policy
    is_apart = policy and (policy.sandbox, policy.network) == (bubblewrap.NAME, "isolated") and not spec.reaches_outside
    return result.waited > max(BUSY_SECONDS, result.seconds * BUSY_SHARE) or (not is_apart and own.had_company())
