"""Reads what the running pools publish about their hosts."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict

from bondsmith.base.errors import BadInput
from bondsmith.base.locks import is_held
from bondsmith.base.names import LOCAL
from bondsmith.home.paths import Home

if TYPE_CHECKING:
    from bondsmith.config.settings import HostSettings, Settings

FORMAT = 1
SlotCounts = Mapping[Literal["gate", "worker"], int]


class HostStatus(TypedDict):
    name: str
    type: str
    address: str
    labels: list[str]
    state: Literal["unused", "connecting", "up", "down"]
    problem: str
    platform: str | None
    slots: SlotCounts
    busy: SlotCounts


def pools_folder(home: Path) -> Path:
    """One file per pool, named by its id. `check` has a pool of its own."""
    return home / "run" / "pools"


def notice_file(home: Path) -> Path:
    return home / "run" / "sandbox.txt"


def is_live(pool: Path) -> bool:
    """Whether its process still runs, and so holds the lock beside its file."""
    return is_held(pool.with_suffix(".lock"))


def read_hosts(home: Path) -> list[HostStatus]:
    """Each host as the running pools know it, or as the settings have it when none runs."""
    hosts: dict[str, HostStatus] = {}
    for pool in filter(is_live, sorted(pools_folder(home).glob("*.json"))):
        with suppress(OSError, ValueError, KeyError):
            for host in json.loads(pool.read_bytes())["hosts"]:
                if (seen := hosts.setdefault(host["name"], host)) is not host:
                    seen["busy"] = {kind: count + host["busy"][kind] for kind, count in seen["busy"].items()}
    return list(hosts.values()) or _configured(home)


def _configured(home: Path) -> list[HostStatus]:
    from bondsmith.config.settings import load_settings

    try:
        return [unused(name, table) for name, table in tables_of(load_settings(Home(home).settings)).items()]
    except BadInput:  # any command that needs them says what is wrong
        return []


def tables_of(settings: "Settings") -> "dict[str, HostSettings]":
    """Each host's settings, this machine's too."""
    from bondsmith.config.settings import HostSettings

    here = HostSettings.model_construct(gate_slots=settings.gate_slots, worker_slots=settings.worker_slots)
    return {LOCAL: here, **settings.hosts}


def unused(name: str, table: "HostSettings") -> HostStatus:
    """The status of a host that no work has needed yet."""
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
        return notice_file(home).read_text("utf-8", "replace")
    except OSError:
        return ""
