"""An `[access]` table, which adds to what Workers and Gates may do, and the policy that a process ran under."""

import posixpath
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from bondsmith.base.environment import PROXY_VARIABLE, REGISTRY_VARIABLE, child_environment, without_logins
from bondsmith.base.frozen import Frozen
from bondsmith.base.redaction import is_secret

MAX_ENTRIES = 100
SandboxSetting = Literal["auto", "on", "off", "bubblewrap", "landlock", "seatbelt"]
# Whoever can connect to one of these acts as the user.
_SOCKETS = ("SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR")
_HOST = re.compile(r"(\*|(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\])(:(?P<port>[0-9]{1,5}))?")


def _path(path: str) -> str:
    if "\0" in path or not (path == "~" or path.startswith(("/", "~/"))):
        raise ValueError(f"{path[:80]!r} is no whole path: start it with '/' or '~/'")
    if "*" in path or "$" in path:
        raise ValueError(f"{path[:80]!r} would not be expanded: name the folder itself, with '~' for HOME")
    return posixpath.normpath(path) if ".." not in path.split("/") else path


def _host(host: str) -> str:
    found = _HOST.fullmatch(host.strip().lower())
    if not found or int(found["port"] or 1) not in range(1, 2**16):
        # The value is not quoted, since a URL may hold a password.
        raise ValueError("is no host: write a name such as example.com, *.example.com or example.com:8443, with no URL")
    return found[0]


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_*][A-Za-z0-9_*]*", name):
        raise ValueError("is no variable's name: write the name alone, such as DATABASE_URL or AWS_*")
    return name


Paths = Annotated[
    tuple[Annotated[str, Field(max_length=4096), AfterValidator(_path)], ...], Field(max_length=MAX_ENTRIES)
]
Host = Annotated[str, Field(max_length=300), AfterValidator(_host)]
Port = Annotated[int, Field(ge=1, lt=2**16, strict=True)]
Variable = Annotated[str, Field(max_length=200), AfterValidator(_variable)]


class Access(Frozen):
    read: Paths = ()
    write: Paths = ()
    hosts: tuple[Host, ...] = Field(default=(), max_length=MAX_ENTRIES)
    ports: tuple[Port, ...] = Field(default=(), max_length=MAX_ENTRIES)  # of this machine's loopback
    env: tuple[Variable, ...] = Field(default=(), max_length=MAX_ENTRIES)

    def __add__(self, other: "Access") -> "Access":
        return self.model_copy(
            update={
                key: tuple(dict.fromkeys((*getattr(self, key), *getattr(other, key)))) for key in Access.model_fields
            }
        )

    def without_secrets(self, env: Mapping[str, str]) -> dict[str, str]:
        """Returns the variables that a Worker or a Gate may inherit.

        A registry's URL stays, less its login: without it, a package of the same name would come from a public one.
        A proxy's stays too, for the sandbox to use and remove.
        """
        kept = {}
        for name, value in env.items():
            plain = without_logins(value) if REGISTRY_VARIABLE.fullmatch(name) else value
            if (self.env and any(fnmatchcase(name, each) for each in self.env)) or PROXY_VARIABLE.fullmatch(name):
                kept[name] = value
            elif name not in _SOCKETS and not is_secret(name, plain):
                kept[name] = plain
        return {name: kept[name] for name in child_environment(env, keep=kept.__contains__)}

    def withheld(self, env: Mapping[str, str]) -> list[str]:
        return sorted(name for name in env.keys() - self.without_secrets(env).keys() if is_secret(name, env[name]))


def hosts_of(*addresses: str) -> tuple[str, ...]:
    """Returns the host of each URL or name, as `hosts` takes it. One that has none is left out."""
    found = (re.match(r"(?i)\s*(?:https?://)?(?:[^/@]*@)?([^/?#\s]*)", each) for each in addresses)
    hosts = (_HOST.fullmatch(each[1].lower()) for each in found if each)
    return tuple(dict.fromkeys(host[0] for host in hosts if host and int(host["port"] or 1) in range(1, 2**16)))


class Policy(Frozen):
    """How a process was confined: by the one policy, and what `access` added to it."""

    sandbox: str  # the mechanism, or "none"
    network: Literal["isolated", "open"]
    access: Access = Access()
