"""What a Launcher reads from its harness's stream. Each is validated, so a line of the wrong shape is skipped."""

from typing import Annotated

from pydantic import Field
from pydantic.dataclasses import dataclass

from bondsmith.home.sessions import ActionKind, TroubleKind

Count = Annotated[int, Field(ge=0, le=10**15)]
Amount = Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)]


@dataclass(frozen=True)
class Model:
    name: str


@dataclass(frozen=True)
class Began:
    """An action. `Ended` with the same id gives its outcome; several may share one."""

    id: str
    kind: ActionKind
    target: str


@dataclass(frozen=True)
class Ended:
    id: str
    ok: bool


@dataclass(frozen=True)
class Said:
    """The Worker's latest message."""

    text: str


@dataclass(frozen=True)
class Used:
    """The session's totals so far. None is "not reported". `input` excludes cached tokens."""

    input: Count | None = None
    output: Count | None = None
    cache_read: Count | None = None
    cache_write: Count | None = None
    usd: Amount | None = None

    def __add__(self, other: "Used") -> "Used":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Used(*(ours if theirs is None else (ours or 0) + theirs for ours, theirs in pairs))


@dataclass(frozen=True)
class Trouble:
    """The model could not be had. Any later action, or `Finished`, shows that it has passed."""

    kind: TroubleKind
    message: str
    retrying: bool = False  # the harness is about to try again by itself
    wait: Amount | None = None  # seconds until the limit resets


@dataclass(frozen=True)
class Finished:
    """The model has given its last reply."""


Report = Model | Began | Ended | Said | Used | Trouble | Finished
