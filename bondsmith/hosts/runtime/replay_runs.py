"""Lists and removes what the runs of replays have on a host: each has stores, checkouts, caches and clones of its own.

A run is known by its folder of stores, which has the same path under the home as under the host's folder.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from bondsmith.base.files import remove

from .lease import Lease


def stored(lease: Lease) -> list[str]:
    return [str(each.relative_to(lease.home)) for each in lease.home.glob("replays/*/stores/*")]


def finished(home: Path, runs: Sequence[str]) -> list[str]:
    """Picks those that the home has judged or removed, and so has no store of. None of them runs again."""
    return [each for each in runs if not any((home / each).glob("*/git"))]


def remove_all(lease: Lease, runs: Sequence[str]) -> None:
    for each in runs:
        _, replay, _, number = each.split("/")
        for path in (*lease.home.glob(f"mirrors/*/features/{replay}@{number}"), lease.home / each):
            remove(path, ignore_errors=True)
