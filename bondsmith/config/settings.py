"""A home's `config.toml`."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from bondsmith.base.frozen import Frozen, Name
from bondsmith.base.userfiles import parse_toml, read_text, validate
from bondsmith.config.budget import Budget
from bondsmith.config.forges import ForgeSettings, token_variables
from bondsmith.config.hosts import MAX_SLOTS, HostSettings
from bondsmith.config.routes import LauncherSettings, Price, Role

NoticeState = Literal["held", "waiting", "interrupted", "ready", "done"]


class Notice(Frozen):
    run: str | None = None
    webhook: str | None = Field(default=None, pattern=r"^https?://")
    on: tuple[NoticeState, ...] = ("held", "waiting", "interrupted", "done")


class Settings(Frozen):
    launcher: str | None = None
    model: str | None = None
    worker_slots: int = Field(default=4, ge=0, le=MAX_SLOTS)
    gate_slots: int = Field(default=2, ge=0, le=MAX_SLOTS)
    sandbox: Literal["auto", "on", "off"] = "auto"
    worker_timeout: float = Field(default=3600, gt=0)
    worker_silence: float = Field(default=900, gt=0)
    idle_seconds: float = Field(default=10, ge=1)
    signing_key: str | None = None
    budget: Budget = Budget()
    step_budget: Budget = Budget()
    notice: Notice = Notice()
    launchers: dict[Name, LauncherSettings] = Field(default_factory=dict)
    roles: dict[Name, Role] = Field(default_factory=dict)
    prices: dict[str, Price] = Field(default_factory=dict)
    hosts: dict[Name, HostSettings] = Field(default_factory=dict)
    forges: dict[str, ForgeSettings] = Field(default_factory=dict)

    @property
    def forge_token_variables(self) -> frozenset[str]:
        """The variables that no Worker or Gate is given."""
        return token_variables(self.forges.values())


def load_settings(path: Path) -> Settings:
    return validate(Settings, parse_toml(read_text(path), path), path) if path.exists() else Settings()
