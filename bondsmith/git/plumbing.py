"""The command lines, environments and config syntax of git that this machine and remote hosts share."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO

from bondsmith.base.environment import child_environment

GIT = ("git", "-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=")  # runs no program of a repo's
ALWAYS = {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
PACK = ("pack-objects", "--quiet", "--revs", "--stdout")  # its input is `revisions`
MAX_LOOSE_OBJECTS = 100

_NO_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}


def isolated_environment(**variables: object) -> dict[str, str]:
    """Returns an environment in which no user's git config counts, so that equal commits give equal answers."""
    own = {name: str(value) for name, value in variables.items()}
    return child_environment({"PATH": os.environ.get("PATH", os.defpath)}, ALWAYS | _NO_CONFIG | own)


def revisions(wanted: Iterable[str], excluded: Iterable[str]) -> bytes:
    """Returns the input that selects all that `wanted` reaches and `excluded` does not."""
    return "".join(f"{line}\n" for line in (*wanted, *(f"^{oid}" for oid in excluded))).encode()


def unpack_command(pack: IO[bytes]) -> tuple[str, ...]:
    """Rewinds a pack, and returns the command that stores it. A small one is unpacked, as many packs slow git down."""
    pack.seek(0)
    count = int.from_bytes(os.pread(pack.fileno(), 4, 8), "big")
    return ("unpack-objects", "-q") if count <= MAX_LOOSE_OBJECTS else ("index-pack", "--stdin")


def config_text(settings: Mapping[str, str]) -> str:
    config = ""
    for key, value in settings.items():
        section, *subsection, name = key.split(".")
        heading = f"{section} {quoted('.'.join(subsection))}" if subsection else section
        config += f"[{heading}]\n\t{name} = {quoted(value)}\n"
    return config


def quoted(text: Path | str) -> str:
    """Quotes a value for a config or a list of alternates."""
    return '"{}"'.format(str(text).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))
