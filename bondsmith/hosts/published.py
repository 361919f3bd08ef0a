"""What pools publish about their hosts, for readers. It imports no engine."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

FORMAT = 1


def pools_folder(home: Path) -> Path:
    """One file per pool, named by its mark. `check` has a pool of its own."""
    return home / "run" / "pools"


def notice_file(home: Path) -> Path:
    return home / "run" / "sandbox.txt"


def is_live(pool: Path) -> bool:
    """A pool holds a lock on its file's twin for as long as its process lives."""
    import fcntl

    try:
        with pool.with_suffix(".lock").open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def read_hosts(home: Path) -> list[dict[str, Any]]:
    """Each host of the running pools: name, type, address, labels, state, problem, platform, slots and busy."""
    hosts: dict[str, dict[str, Any]] = {}
    for pool in filter(is_live, sorted(pools_folder(home).glob("*.json"))):
        with suppress(OSError, ValueError, KeyError):
            for host in json.loads(pool.read_bytes())["hosts"]:
                if (seen := hosts.setdefault(host["name"], host)) is not host:
                    seen["busy"] = {kind: count + host["busy"][kind] for kind, count in seen["busy"].items()}
    return list(hosts.values())


def sandbox_notice(home: Path) -> str:
    """One sentence if the last Workers and Gates on this machine ran without a sandbox, or else ""."""
    try:
        return os.fsdecode(notice_file(home).read_bytes())
    except OSError:
        return ""
