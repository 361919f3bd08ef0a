"""A `[hosts.NAME]` table: more slots, elsewhere."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from bondsmith.base.frozen import Frozen, Name

MAX_SLOTS = 10_000
_SSH_ADDRESS = re.compile(r"(?:ssh://)?(?:(?P<user>\S+)@)?(?P<host>\w[\w.-]*|\[[\w:.%]+\])(?::(?P<port>\d{1,5}))?/?")


def _check_slots(count: object) -> object:
    if count != "auto" and not (type(count) is int and 0 <= count <= MAX_SLOTS):
        raise ValueError(f'{count!r:.60} is no count of slots: write a number from 0 to {MAX_SLOTS}, or "auto"')
    return count


Slots = Annotated[int | Literal["auto"], BeforeValidator(_check_slots)]


class HostSettings(Frozen):
    ssh: str | None = Field(default=None, max_length=500)
    ssh_config: str | None = None
    dask: str | None = Field(default=None, max_length=500)
    tls_ca: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
    gate_slots: Slots = "auto"  # one per core of an SSH host, or per thread of a cluster
    worker_slots: Slots = 0
    labels: tuple[Name, ...] = ()
    build: str | None = None  # hosts are alike if this is the same; without it, if their labels are
    python: str | None = None
    folder: str = Field(default="~/.cache/bondsmith", min_length=1)
    env: dict[str, str] = Field(default_factory=dict)
    send_env: tuple[str, ...] = ()
    lost_after: float = Field(default=15, gt=0, le=3600)

    @field_validator("ssh")
    @classmethod
    def _names_a_machine(cls, address: str) -> str:
        if not (parts := _SSH_ADDRESS.fullmatch(address)) or int(parts["port"] or 0) >= 2**16:
            raise ValueError(f"{address!r} is no SSH address: write [USER@]HOST[:PORT], or a Host of the SSH config")
        return address

    @field_validator("dask")
    @classmethod
    def _names_a_scheduler(cls, address: str) -> str:
        if not re.fullmatch(r"(tcp|tls)://[^\s/]+:\d{1,5}", address):
            raise ValueError(f"{address!r} is no scheduler's address: write tls://HOST:PORT or tcp://HOST:PORT")
        return address

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if (self.ssh is None) == (self.dask is None):
            raise ValueError("a host needs either `ssh` or `dask`: give it one of them")
        if (self.tls_ca or self.tls_cert or self.tls_key) and not (self.dask or "").startswith("tls://"):
            raise ValueError('the `tls_` keys would have no effect: write dask = "tls://HOST:PORT", or remove them')
        return self

    @property
    def slots(self) -> dict[Literal["gate", "worker"], Slots]:
        return {"gate": self.gate_slots, "worker": self.worker_slots}

    @property
    def ssh_address(self) -> tuple[str | None, str, int | None]:
        """The user, host and port."""
        parts = _SSH_ADDRESS.fullmatch(self.ssh or "")
        assert parts
        return parts["user"], parts["host"].strip("[]"), int(parts["port"]) if parts["port"] else None
