"""The rule for names that become folders and git refs: Features, Phases, Steps and Tasks."""

import re

MAX_NAME_BYTES = 100


def check_name(name: str) -> str:
    if len(name.encode(errors="replace")) > MAX_NAME_BYTES:
        raise ValueError(f"a name is at most {MAX_NAME_BYTES} bytes long")
    if not re.fullmatch(r"[^\W_][\w.-]*", name) or ".." in name or name.endswith((".", ".lock")):
        raise ValueError(f"{name!r} is no name: start with a letter or digit, then use those, '-', '_' and '.'")
    return name
