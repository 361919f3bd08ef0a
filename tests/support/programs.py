"""A missing system program skips a test by name, except in CI, where it fails it."""

import os
import shutil

import pytest


def lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing")


def program(name):
    return shutil.which(name) or lacking(name)
