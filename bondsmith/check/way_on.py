"""The one command that gets past a hold of `check`, by recording all that only the user may say."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bondsmith.check.check import CheckOptions, CheckResult
from bondsmith.config.repo import CONFIG_PATH, DETECTED
from bondsmith.verbs.outcome import Cause
from bondsmith.verbs.verdict import to_allow
from bondsmith.views.next_commands import NextCommand

_REPEATED = ("base", "head", "kind", "config", "flow", "proof", "key")
_OTHER_KIND = {  # by the kind of a cause: the kind of change that answers it, and what the user then says
    "no_red": ("refactor", "the change adds no behaviour"),
    "behaviour": ("behaviour", "the change is meant to alter behaviour"),
}


@dataclass(frozen=True)
class ToSay:
    label: str
    allow: Sequence[str] = ()
    options: Mapping[str, str] = field(default_factory=dict)  # `kind` or `config`


def way_on(checked: CheckResult) -> NextCommand | None:
    word = to_say(checked)
    return NextCommand(word.label, _command(checked.request, word.allow, **word.options)) if word else None


def to_say(checked: CheckResult) -> ToSay | None:
    """Where a cause is left that no word of the user's gets past, the label says that it has to be fixed first."""
    causes, change = checked.outcome["causes"], checked.change
    names = to_allow(name for verdict in checked.verdicts if not verdict.holds for name in verdict.allow)
    allowable = [cause for cause in causes if names and cause["allowable"]]
    by_kind = [cause for cause in causes if cause["kind"] in _OTHER_KIND and not change.is_empty]
    left = [cause for cause in causes if cause not in allowable and cause not in by_kind]
    if left and (config := _added_config(checked)):
        label = "If you have read the config that the change adds, and trust it to judge the change"
        return ToSay(label, options={"config": config})
    claims, changed = [], {}
    if names:
        which = _numbered(allowable, causes) if 0 < len(allowable) < len(causes) else "this"
        claims.append(f"you mean to allow {which}")
    if by_kind:
        changed["kind"], claim = _OTHER_KIND[by_kind[0]["kind"]]
        claims.append(claim)
    if not claims:
        return None
    opening = f"Fix {_numbered(left, causes)} first. Then, if" if left and len(causes) > 1 else "If"
    return ToSay(f"{opening} {', and '.join(claims)}, say so", names, changed)


def _numbered(some: Sequence[Cause], causes: Sequence[Cause]) -> str:
    numbers = [str(causes.index(cause) + 1) for cause in some]
    return f"{'cause' if len(numbers) == 1 else 'causes'} {', '.join(numbers)}"


def _added_config(checked: CheckResult) -> str | None:
    change = checked.change
    checkout = change.store.origin.working_tree
    if checkout and change.adds_config and change.repo.config_source == DETECTED and (checkout / CONFIG_PATH).is_file():
        return os.path.relpath(checkout / CONFIG_PATH, checked.request.folder)
    return None


def _command(request: CheckOptions, allow: Sequence[str], /, **changed: str) -> str:
    options = {key: getattr(request, key) for key in _REPEATED} | changed
    given = [(key, value) for key, value in options.items() if value != getattr(CheckOptions, key)]
    inputs = [("set", f"{name}={value}") for name, value in request.inputs.items()]
    flags = [*given, *inputs, *(("allow", name) for name in dict.fromkeys((*request.allowed, *allow)))]
    words = [word for key, value in flags for word in (f"--{key}", str(value))]
    switches = [f"--{key}" for key in ("uncommitted", "full") if getattr(request, key)]
    return shlex.join(["bondsmith", "check", *words, *switches])
