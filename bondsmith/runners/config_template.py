"""Writes a config as a person would, with comments on what can be changed."""

import textwrap
from collections.abc import Mapping, Sequence

import tomlkit

from bondsmith.config.repo import Gate, RepoConfig
from bondsmith.runners.starter_configs import Starter, render_starters

_HEADING = """\
# What Bondsmith runs to judge a change to this repo. Commit this file: it is the base commit's copy that counts.
# Any Gate may also have: timeout (seconds), cwd, env, before and after.
"""
_TEST_HINTS = """\
# paths = ["tests/**", "!src/speed_test.py"]   # what counts as tests, in place of the runner's defaults
# flaky = ["test_timeout"]                     # run again when they fail, and never count as failing
"""
_SETUP_HINT = """\
# With no [setup], Gates use what is installed in your checkout and on your PATH.
# [setup]
# run = "make install"                         # once in each checkout
# when_changed = ["requirements.txt"]          # and again when these change
# keep = [".venv"]                             # what it makes
# copy = [".env"]                              # ignored files that Gates need from your checkout
"""
_OTHERS_HEADING = "# Found, and not tried. To have these tests run, take the first `# ` from each line:\n"
_SETUP_HEADING = "# Run once in each checkout, and again when one of `when_changed` changes.\n"


def render_config(config: RepoConfig, left_out: Mapping[str, str], others: Sequence[Starter] = ()) -> str:
    """Returns the file's text. The Gates in `left_out` are written as comments, each under the reason for it."""
    gates = [_gate(name, gate, left_out.get(name)) for name, gate in config.gates.items()]
    if others:
        gates.append(_OTHERS_HEADING + textwrap.indent(render_starters(others, alone=False), "# "))
    tests, setup = "[tests]\n# Each test Gate may have its own:\n", _SETUP_HINT
    if config.tests.runner:
        tests = tomlkit.dumps({"tests": {"runner": config.tests.runner}})
    if config.setup.run:
        setup = _SETUP_HEADING + tomlkit.dumps({"setup": config.setup.model_dump(exclude_defaults=True)})
    return "\n".join([_HEADING, *gates, tests + _TEST_HINTS, setup])


def _gate(name: str, gate: Gate, reason: str | None) -> str:
    values = gate.model_dump(exclude_defaults=True)
    keys = {key: values[key] for key in ("role", "cwd", "run", "runner") if key in values}
    text = tomlkit.dumps({"gates": {name: keys}})
    if reason:
        return textwrap.indent(f"Left out, since it would hold every change: {reason}\n{text}", "# ")
    return text
