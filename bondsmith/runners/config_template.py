"""Writes a config as a person would, with comments on what can be changed."""

import json
from collections.abc import Mapping

from bondsmith.config.repo import Gate, RepoConfig, Setup

_HEADING = """\
# What Bondsmith runs to judge a change to this repo. Commit this file: it is the base commit's copy that counts.
# Any Gate may also have: timeout (seconds), cwd, env, before and after.
"""
_TEST_HINTS = """\
# paths = ["tests/**", "!src/speed_test.py"]   # what counts as tests, in place of the runner's defaults
# flaky = ["test_timeout"]                     # run again when they fail, and never a red"""
_SETUP_HINT = """\
# With no [setup], Gates use what is installed in your checkout and on your PATH.
# [setup]
# run = "make install"                         # once in each checkout
# when_changed = ["requirements.txt"]          # and again when these change
# keep = [".venv"]                             # what it makes
# copy = [".env"]                              # ignored files that Gates need from your checkout"""


def render_config(config: RepoConfig, left_out: Mapping[str, str]) -> str:
    """The Gates in `left_out` are written as comments, each under the reason for it."""
    gates = (_gate(name, gate, left_out.get(name)) for name, gate in config.gates.items())
    runner = f"runner = {_value(config.tests.runner)}" if config.tests.runner else "# Each test Gate may have its own:"
    parts = (*gates, f"[tests]\n{runner}\n{_TEST_HINTS}", _setup(config.setup))
    return _HEADING + "".join(f"\n{part}\n" for part in parts)


def _gate(name: str, gate: Gate, reason: str | None) -> str:
    values = gate.model_dump(exclude_defaults=True)
    lines = [f"[gates.{name if name.isascii() else _value(name)}]"]
    lines += [f"{key} = {_value(values[key])}" for key in ("role", "cwd", "run", "runner") if key in values]
    if reason:
        lines = [f"# {line}" for line in (f"Left out, since it would hold every change: {reason}", *lines)]
    return "\n".join(lines)


def _setup(setup: Setup) -> str:
    if not setup.run:
        return _SETUP_HINT
    lines = (f"{key} = {_value(value)}" for key, value in setup.model_dump(exclude_defaults=True).items())
    return "\n".join(["# Run once in each checkout, and again when one of `when_changed` changes.", "[setup]", *lines])


def _value(value: object) -> str:
    """TOML's strings and arrays read as JSON's do, but for the delete character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
