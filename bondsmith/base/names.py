"""The rule for names that become folders and git refs: Features, Phases, Steps and Tasks."""

import re
from typing import Literal, get_args

MAX_NAME_BYTES = 100
COMMANDS = frozenset(  # a Phase with one of these names is run as `bondsmith run PHASE NAME`
    {"allow", "attach", "check", "completion", "cost", "decide", "demo", "doctor", "flow", "gc", "init", "knowledge"}
    | {"log", "path", "proof", "resume", "rm", "run", "sessions", "setup", "start", "status", "stop", "supervisor"}
    | {"sync", "ui", "verify", "add", "tell", "intake", "why", "replay", "undo"}
)
Part = Literal["before", "steps", "after"]  # the lists of Steps in a Phase
PARTS: tuple[Part, ...] = get_args(Part)
LOCAL = "local"
COMMAND_ROLE, COMMAND_LAUNCHER = "run", "sh"  # in the Session record of a Step's `run`
BRANCH_PHASE = "_branch"  # of the Steps with which the Driver proves the branch itself
RUN_MARK = "@"  # in the name of a replay's run, as in replay1@3, and in no name of a user's
SECRET_PREFIX = "secret:"  # of what `allow` takes for a secret, in place of a test's name
NO_TASK = "_"  # stands for "outside any Task" in a path; no name starts with it


def phase_command(phase: str, feature: str) -> str:
    return f"bondsmith run {phase} {feature}" if phase in COMMANDS else f"bondsmith {phase} {feature}"


def branch_of(feature: str) -> str:
    return f"bondsmith/{feature}"


def check_name(name: str) -> str:
    if len(name.encode(errors="replace")) > MAX_NAME_BYTES:
        raise ValueError(f"a name is at most {MAX_NAME_BYTES} bytes long")
    if not re.fullmatch(r"[^\W_][\w.-]*", name):
        raise ValueError(f"{name!r} is no name: start with a letter or digit, then use those, '-', '_' and '.'")
    if ".." in name or name.endswith((".", ".lock")):
        raise ValueError(f"{name!r} is no name: git allows no '..' in a branch, and no '.' or '.lock' at its end")
    return name
