"""A `[hosts.NAME]` table: more slots, elsewhere."""

from pydantic import Field

from bondsmith.contract import Contract


class HostSettings(Contract):
    ssh: str | None = None
    ssh_config: str | None = None
    dask: str | None = None
    gate_slots: int = Field(default=1, ge=0)
    worker_slots: int = Field(default=0, ge=0)
    labels: tuple[str, ...] = ()
