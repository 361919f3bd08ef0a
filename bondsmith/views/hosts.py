"""What pools publish about their hosts, for readers. It imports no engine."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bondsmith.base.errors import BadInput
from bondsmith.base.locks import is_held
from bondsmith.base.names import LOCAL
from bondsmith.home.paths import Home

if TYPE_CHECKING:
    from bondsmith.config.hosts import HostSettings
    from bondsmith.config.settings import Settings

FORMAT = 1


def pools_folder(home: Path) -> Path:
    """One file per pool, named by its mark. `check` has a pool of its own."""
    return home / "run" / "pools"


def notice_file(home: Path) -> Path:
    return home / "run" / "sandbox.txt"


def is_live(pool: Path) -> bool:
    """A pool holds a lock on its file's twin for as long as its process lives."""
    return is_held(pool.with_suffix(".lock"))


def read_hosts(home: Path) -> list[dict[str, Any]]:
    """Each host as the running pools know it, or as the settings have it when none runs. See `unused` for the keys."""
    hosts: dict[str, dict[str, Any]] = {}
    for pool in filter(is_live, sorted(pools_folder(home).glob("*.json"))):
        with suppress(OSError, ValueError, KeyError):
            for host in json.loads(pool.read_bytes())["hosts"]:
                if (seen := hosts.setdefault(host["name"], host)) is not host:
                    seen["busy"] = {kind: count + host["busy"][kind] for kind, count in seen["busy"].items()}
    return list(hosts.values()) or _configured(home)


def _configured(home: Path) -> list[dict[str, Any]]:
    from bondsmith.config.settings import load_settings

    try:
        return [unused(name, table) for name, table in tables_of(load_settings(Home(home).settings)).items()]
    except BadInput:  # any command that needs them says what is wrong
        return []


def tables_of(settings: "Settings") -> "dict[str, HostSettings]":
    """With one for this machine, which has no address."""
    from bondsmith.config.hosts import HostSettings

    here = HostSettings.model_construct(gate_slots=settings.gate_slots, worker_slots=settings.worker_slots)
    return {LOCAL: here, **settings.hosts}


def unused(name: str, table: "HostSettings") -> dict[str, Any]:
    """The row of a host that no work has needed yet. Its state then becomes connecting, up or down."""
    return {
        "name": name,
        "type": "ssh" if table.ssh else "dask" if table.dask else LOCAL,
        "address": table.ssh or table.dask or "",
        "labels": list(table.labels),
        "state": "unused",
        "problem": "",
        "platform": None,
        "slots": {kind: 0 if count == "auto" else count for kind, count in table.slots.items()},
        "busy": dict.fromkeys(table.slots, 0),
    }


def sandbox_notice(home: Path) -> str:
    """One sentence if the last Workers and Gates on this machine ran without a sandbox, or else ""."""
    try:
        return os.fsdecode(notice_file(home).read_bytes())
    except OSError:
        return ""
