"""Which Launcher and model a role gets, what models cost, and how much may be spent."""

from pydantic import Field

from bondsmith.contract import Contract


class LauncherSettings(Contract):
    type: str | None = None
    run: str | None = None
    model: str | None = None
    fallback: str | None = None


class Route(Contract):
    launcher: str | None = None
    model: str | None = None
    label: str | None = None


class Role(Route):
    ladder: tuple[Route, ...] = ()


class Routing(Contract):
    """What one Feature overrides of its home's routes."""

    launcher: str | None = None
    model: str | None = None
    roles: dict[str, Role] = Field(default_factory=dict)


class Price(Contract):
    """Dollars per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)
