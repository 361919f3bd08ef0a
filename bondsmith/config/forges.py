"""A `[forges.NAME]` table: which server is which kind of forge."""

import pkgutil
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field
from pydantic_core import PydanticKnownError

from bondsmith.base.frozen import Frozen

PLAIN_GIT = "git"
GITHUB_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
GITHUB_ENTERPRISE_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
MAX_URL_LENGTH = 2000
MAX_CI_SECONDS = 86_400
_WEB_ADDRESS = re.compile(r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:(?P<port>[0-9]{1,5}))?(/[^\s?#]*)?")
MergeMethod = Literal["merge", "squash", "rebase"]


@cache
def forge_types() -> tuple[str, ...]:
    """The names of the modules in `bondsmith.forges.types`. They are listed, and not imported."""
    return tuple(module.name for module in pkgutil.iter_modules([Path(__file__).parents[1] / "forges" / "types"]))


def usual_token_variable(forge_type: str) -> str:
    return f"{forge_type.upper()}_TOKEN"


def _known_type(name: str) -> str:
    if name not in (known := (*forge_types(), PLAIN_GIT)):
        raise PydanticKnownError("literal_error", {"expected": ", ".join(map(repr, known))})
    return name


def _web_address(url: str) -> str:
    if "@" in url:
        raise ValueError("holds a user name or a token: remove it, and name the token's variable in token_env")
    found = _WEB_ADDRESS.fullmatch(url.strip())
    if not found or int(found["port"] or 1) not in range(1, 2**16):
        raise ValueError("is no web address: write one such as https://git.example.com")
    return found[0].rstrip("/")


def _variable_name(name: str) -> str:
    # The value is never quoted, since the usual mistake is to paste the token itself.
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or re.match(r"gh[pousr]_|github_pat_|[0-9a-f]{40}$", name):
        raise ValueError("is no variable's name: write the name of the variable that holds the token, not the token")
    return name


WebAddress = Annotated[str, Field(max_length=MAX_URL_LENGTH), AfterValidator(_web_address)]


class ForgeSettings(Frozen):
    type: Annotated[str, AfterValidator(_known_type)]
    url: WebAddress
    api_url: WebAddress | None = None  # where the API is not at the usual place for its type
    ssh_host: str | None = None  # the host or alias in SSH remotes, where it is not that of `url`
    token_env: Annotated[str, AfterValidator(_variable_name)] | None = None
    ca_file: str | None = None
    merge_method: MergeMethod | None = None  # default: the repo's own
    ci_timeout: float = Field(default=1800, ge=0, le=MAX_CI_SECONDS)  # seconds

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""


def token_variables(forges: Iterable[ForgeSettings]) -> frozenset[str]:
    """Every variable that may hold a token: the usual ones of all types, and those that these forges name."""
    usual = (*GITHUB_VARIABLES, *GITHUB_ENTERPRISE_VARIABLES, *map(usual_token_variable, forge_types()))
    return frozenset({*usual, *(forge.token_env for forge in forges if forge.token_env)})
