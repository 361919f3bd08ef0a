"""A pool's files in the home: they tell readers of its hosts, and tell the next pool if it died."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bondsmith.base import atomic
from bondsmith.hosts.port import PoolOptions
from bondsmith.hosts.runtime import reaping, sandbox
from bondsmith.views import hosts


@contextmanager
def presence(terms: PoolOptions) -> Iterator[None]:
    folder = hosts.pools_folder(terms.home)
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(exist_ok=True)
    draft, lock = folder / f"{terms.mark}.new", folder / f"{terms.mark}.lock"
    with draft.open("wb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        os.replace(draft, lock)  # never seen unlocked, so never taken for a dead pool's
        try:
            yield
        finally:
            lock.with_suffix(".json").unlink(missing_ok=True)
            lock.unlink(missing_ok=True)


def sweep(terms: PoolOptions) -> None:
    """Ends what dead pools left running, which only happens if a keeper was killed along with its pool."""
    for lock in hosts.pools_folder(terms.home).glob("*.lock"):
        if not hosts.is_live(lock) and lock.exists():
            reaping.end_marked(f"{lock.stem}-")
            lock.with_suffix(".json").unlink(missing_ok=True)
            lock.unlink(missing_ok=True)


def publish(terms: PoolOptions, rows: list[dict[str, object]]) -> None:
    with suppress(OSError):  # a full disk must not end the runs that it has not yet troubled
        text = json.dumps({"format": hosts.FORMAT, "hosts": rows})
        atomic.replace(hosts.pools_folder(terms.home) / f"{terms.mark}.json", text)


def publish_notice(terms: PoolOptions) -> None:
    why = 'sandbox = "off"' if terms.sandbox == "off" else sandbox.problem()
    notice = why and f"Workers and Gates run with no sandbox, so they can read and write Bondsmith's home: {why}."
    if notice != hosts.sandbox_notice(terms.home):
        with suppress(OSError):
            atomic.replace(hosts.notice_file(terms.home), notice)
