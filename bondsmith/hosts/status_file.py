"""A pool's files in the home: they tell readers of its hosts, and tell the next pool if it died."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.locks import holding
from bondsmith.hosts.port import PoolOptions
from bondsmith.hosts.runtime import reaping, sandbox
from bondsmith.views import hosts


@contextmanager
def presence(options: PoolOptions) -> Iterator[None]:
    folder = hosts.pools_folder(options.home)
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(exist_ok=True)
    draft, lock = folder / f"{options.pool_id}.new", folder / f"{options.pool_id}.lock"
    with holding(draft):
        os.replace(draft, lock)  # never seen unlocked, so never taken for a dead pool's
        try:
            yield
        finally:
            _remove(lock)


def sweep(options: PoolOptions) -> None:
    """Ends what dead pools left running, which only happens if a monitor was killed along with its pool."""
    for lock in hosts.pools_folder(options.home).glob("*.lock"):
        if not hosts.is_live(lock) and lock.exists():
            reaping.end_jobs(f"{lock.stem}-")
            _remove(lock)


def _remove(lock: Path) -> None:
    lock.with_suffix(".json").unlink(missing_ok=True)
    lock.unlink(missing_ok=True)


def publish(options: PoolOptions, rows: list[hosts.HostStatus]) -> None:
    with suppress(OSError):  # a full disk must not end runs that can do without it
        text = json.dumps({"format": hosts.FORMAT, "hosts": rows})
        atomic.replace(hosts.pools_folder(options.home) / f"{options.pool_id}.json", text)


def publish_notice(options: PoolOptions) -> None:
    why = 'sandbox = "off"' if options.sandbox == "off" else sandbox.problem()
    notice = why and f"Workers and Gates run with no sandbox, so they can read and write Bondsmith's home: {why}."
    if notice != hosts.sandbox_notice(options.home):
        with suppress(OSError):
            atomic.replace(hosts.notice_file(options.home), notice)
