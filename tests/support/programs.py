"""A missing system program skips a test by name, except in CI, where it fails it."""

import os
import shutil

import pytest

from bondsmith.hosts.runtime.sandbox import mechanisms

long = pytest.mark.skipif(not os.environ.get("BONDSMITH_LONG"), reason="runs only under BONDSMITH_LONG=1")


def lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing")


def program(name):
    return shutil.which(name) or lacking(name)


def require_sandbox(mechanism):
    found, problems = mechanisms.choose(mechanism, True)
    if mechanism not in (found, "off"):
        lacking(f"a working sandbox ({problems[0]})")
