"""Finds a harness as the user's own shell would. A Worker's PATH can lead into its clone, where another left one."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress

_BY_PATH = re.compile(rb"#! ?/usr/bin/env +([\w.-]+)\s*\n")


def as_the_user_finds_it(argv: Sequence[str], users: str, workers: str) -> tuple[str, ...]:
    """Names the program, and an interpreter that it looks up, by their whole paths, if the two PATHs could differ."""
    whole = os.pathsep.join(filter(os.path.isabs, users.split(os.pathsep)))
    if whole == workers or not (program := shutil.which(argv[0], path=whole)) or not os.path.isabs(program):
        return tuple(argv)
    with suppress(OSError), open(program, "rb") as file:
        named = _BY_PATH.match(file.read(200))
        if named and (interpreter := shutil.which(named[1].decode(), path=whole)):
            return (interpreter, program, *argv[1:])
    return (program, *argv[1:])
