"""One line of what `doctor` reports."""

from dataclasses import dataclass
from typing import Literal

from bondsmith.base.errors import BondsmithError

Health = Literal["ok", "note", "problem"]


@dataclass(frozen=True)
class HealthCheck:
    """A note is something to know; a problem will stop a run."""

    subject: str
    state: Health
    found: str
    fix: str = ""

    @classmethod
    def of_error(cls, subject: str, error: BondsmithError, state: Health = "problem") -> "HealthCheck":
        return cls(subject, state, ": ".join(filter(None, (error.where, error.what))), error.fix)
