"""Builds the environment of a child process. Standard library only, since it also runs on remote hosts."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping

MIN_TOKEN_LENGTH = 8  # a shorter value is too likely to be in another variable by chance

# These point git at another repo. A git hook is started with some of them.
_GIT_LOCATIONS = frozenset(
    f"GIT_{name}"
    for names in (
        "DIR WORK_TREE COMMON_DIR INDEX_FILE PREFIX NAMESPACE IMPLICIT_WORK_TREE CONFIG QUARANTINE_PATH",
        "OBJECT_DIRECTORY ALTERNATE_OBJECT_DIRECTORIES SHALLOW_FILE GRAFT_FILE REPLACE_REF_BASE ATTR_SOURCE",
        "LITERAL_PATHSPECS GLOB_PATHSPECS NOGLOB_PATHSPECS ICASE_PATHSPECS DEFAULT_HASH DEFAULT_REF_FORMAT",
    )
    for name in names.split()
)

PROXY_VARIABLE = re.compile(r"(?i)(https?|all|no)_proxy")
REGISTRY_VARIABLE = re.compile(
    r"(?i)(PIP|UV)_(\w*INDEX(_URL)?|FIND_LINKS)|\w*NPM_(CONFIG_(.*:)?)?REGISTRY(_SERVER)?|YARN_REGISTRY|GOPROXY|GOSUMDB"
    r"|CARGO_REGISTRIES_\w+_INDEX|RUSTUP_DIST_SERVER|BUNDLE_MIRROR\w*"
)


def without_logins(text: str) -> str:
    """Removes the user and the password from each URL in a text."""
    return re.sub(r"://[^/\s]*@", "://", text)


def child_environment(
    inherited: Mapping[str, str],
    own: Mapping[str, str] | None = None,
    *,
    keep: Callable[[str], bool] = lambda name: True,
    tokens: Collection[str] = (),
) -> dict[str, str]:
    """Returns the variables that a child may inherit, with its `own` laid over them.

    It inherits the names that `keep` accepts, but never one that points git at another repo. `tokens` names the
    variables that hold a forge's token. Those are left out, and so is any other variable that contains their value.
    """
    values = [value for name in tokens if len(value := inherited.get(name, "").strip()) >= MIN_TOKEN_LENGTH]
    kept = {
        name: value
        for name, value in inherited.items()
        if name not in _GIT_LOCATIONS and name not in tokens and keep(name)
        if not (values and any(each in value for each in values))
    }
    if any(name.startswith(("GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_")) for name in inherited.keys() - kept):
        kept.pop("GIT_CONFIG_COUNT", None)  # git refuses to run when one of the counted settings is missing
    return {**kept, **(own or {})}
