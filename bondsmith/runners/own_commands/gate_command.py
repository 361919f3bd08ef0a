"""Writes invocations as a Gate's command."""

import re
import shlex
from collections.abc import Iterable, Mapping

from bondsmith.runners.own_commands.invocations import ROOT, Invocation
from bondsmith.runners.shell import UNKNOWN
from bondsmith.runners.tree import relative

# These are about installing, coverage, colours or CI itself, or would take the runner from Bondsmith's shims.
_NOT_FOR_TESTS = re.compile(
    r"(COVERAGE|COV|PIP|UV|TOX|NOX|POETRY|PDM|HATCH|CARGO|RUSTUP|GITHUB|CODECOV|BONDSMITH|PYTEST)_\w*|\w*COLORS?"
    r"|PATH|PREFIX|HOME|SHELL|TERM|TMPDIR|VIRTUAL_ENV|\w*_VERSION|PYTHON(HOME|SAFEPATH|UNBUFFERED|DONTWRITEBYTECODE)?"
    r"|GO(FLAGS|PATH|BIN|PROXY|CACHE|MODCACHE|TOOLCHAIN|OS|ARCH|111MODULE)|RUST(DOC)?FLAGS|RUST_BACKTRACE"
)


def command_of(runs: Iterable[Invocation], cwd: str) -> str:
    """The command that makes these runs in turn, from the folder `cwd`."""
    lines = list(dict.fromkeys((run.folder, _line(run)) for run in runs))
    parts = []
    for folder, line in lines:
        moved = f"cd {shlex.quote(relative(folder, cwd))} && {line}"
        parts.append(line if folder == cwd else f"({moved})" if lines[1:] else moved)
    return " && ".join(parts)


def _line(run: Invocation) -> str:
    words = (word.replace(ROOT, relative(".", run.folder)) for word in run.words)
    return " ".join([*_assignments(run.env, run.folder), shlex.join(words)])


def _assignments(env: Mapping[str, str], folder: str) -> Iterable[str]:
    """Yields the variables whose values are known. PYTHONPATH is added to, since a Gate has one of its own."""
    for name, value in env.items():
        if name == "PYTHONPATH":
            if known := [each for each in value.split(":") if each and UNKNOWN not in each]:
                yield f'{name}={_quoted(":".join(known), folder)}:"$PYTHONPATH"'
        elif re.fullmatch(r"[A-Za-z_]\w*", name, re.A) and UNKNOWN not in value and not _NOT_FOR_TESTS.fullmatch(name):
            yield f"{name}={_quoted(value, folder)}"


def _quoted(value: str, folder: str) -> str:
    root = '"$PWD"' if folder == "." else f'"$PWD"/{relative(".", folder)}'
    return root.join(piece and shlex.quote(piece) for piece in value.split(ROOT))
