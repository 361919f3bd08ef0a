"""A `[forges.NAME]` table: which server is which kind of forge."""

from typing import Literal

from bondsmith.contract import Contract

TOKEN_VARIABLES = ("GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITEA_TOKEN")


class ForgeSettings(Contract):
    type: Literal["github", "gitea", "git"]
    url: str
    token_env: str | None = None
