"""Which Launcher and model a role gets, and what models cost."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from bondsmith.base.frozen import Frozen
from bondsmith.config.repo import no_nul

MAX_RUNGS = 20
MAX_WAIT = 30 * 24 * 3600


def _model_name(name: str) -> str:
    if not name.strip() or name.startswith("-") or not name.isprintable() or len(name) > 500:
        raise ValueError(f"{name[:60]!r} is no model: write its name as the harness spells it")
    return name


Word = Annotated[str, Field(max_length=100_000), AfterValidator(no_nul)]
ModelName = Annotated[str, AfterValidator(_model_name)]
Dollars = Annotated[float, Field(ge=0, le=1e9, allow_inf_nan=False)]


class LauncherSettings(Frozen):
    """A `[launchers.NAME]` table."""

    type: str | None = None  # an installed Launcher; default: the table's name
    run: Word | None = None  # for `command`
    program: Word | None = None  # in place of the harness on PATH
    args: tuple[Word, ...] = ()
    env: dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], Word] = Field(default_factory=dict)
    model: ModelName | None = None
    fallback: str | None = None  # takes over while this one is parked
    backoff: float = Field(default=5, gt=0, le=MAX_WAIT)  # the first wait when no reset time is known
    give_up_after: float = Field(default=6 * 3600, ge=0, le=MAX_WAIT)  # seconds of outage


class Route(Frozen):
    launcher: str | None = None
    model: ModelName | None = None
    label: str | None = None  # runs only on hosts that have it


def _rung(entry: Any) -> Any:
    return {"model": entry} if isinstance(entry, str) else entry


class Role(Route):
    """A `[roles.NAME]` table. Each failed attempt climbs one rung of its ladder."""

    ladder: tuple[Annotated[Route, BeforeValidator(_rung)], ...] = Field(default=(), max_length=MAX_RUNGS)


class Routing(Frozen):
    """What one Feature overrides of its home's routes."""

    launcher: str | None = None
    model: ModelName | None = None
    roles: dict[str, Role] = Field(default_factory=dict)


class Price(Frozen):
    """Dollars per million tokens. Cached tokens with no price of their own cost as much as input."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
