"""Runs a Gate's script for real in a plain folder, as a host would in a checkout."""

import os
import subprocess
import textwrap
from dataclasses import dataclass

from bondsmith.gates.repo_config import parse_config
from bondsmith.runners.registry import runner_of
from bondsmith.runners.script import REST_SUFFIX
from bondsmith.runners.selection import LISTING_SUFFIX, NOTES_SUFFIX, Selection
from bondsmith.runners.tree import Tree
from tests.conftest import TOOLS
from tests.support.programs import lacking, program
from tests.support.repos import write

COMMANDS = {
    "pytest": "python -m pytest",
    "unittest": "python -m unittest discover",
    "node": "node --test",
    "jest": "jest",
    "vitest": "vitest run",
    "mocha": "mocha",
    "go": "go test ./...",
    "cargo": "cargo test",
}


def encoded(text):
    return text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()


def tree(files):
    contents = {path: encoded(text) for path, text in files.items()}
    return Tree(contents, contents.get)


def runner(name, run=None, more="", files=None):
    text = f"[gates.test]\nrun = '''{run or COMMANDS[name]} '''\nrunner = '{name}'\n{more}"
    return runner_of(parse_config(text, "config.toml", tree(files or {})), "test")


def require(name):
    program(COMMANDS[name].split()[0])
    if name in ("jest", "vitest", "mocha") and not (TOOLS / "node_modules" / name).is_dir():
        lacking(name)


@dataclass(frozen=True)
class Run:
    code: int
    output: str
    report: bytes | None
    runner: object
    tree: Tree
    folder: str
    rest: str | None
    notes: frozenset
    listing: bytes | None

    @property
    def listed(self):
        return self.runner.listed(self.listing, self.tree, self.folder)

    @property
    def results(self):
        return self.runner.read(self.report, self.output, self.tree, self.folder)


def run(runner, files, scratch, canaries=(), alone=False, env=None, part=None):
    """`part` has the other fields of a Selection."""
    require(runner.name)
    folder, report = scratch / "the repo", scratch / "the report"
    write(folder, files)
    report.unlink(missing_ok=True)
    if runner.name in ("vitest", "mocha") and not (scratch / "node_modules").exists():
        (scratch / "node_modules").symlink_to(TOOLS / "node_modules")
    inherited = {name: value for name, value in os.environ.items() if name not in runner.dropped_variables}
    done = subprocess.run(
        ["sh", "-c", runner.script(Selection(tuple(canaries), alone, **part or {}), tree(files))],
        cwd=folder / runner.gate.cwd,
        env=inherited | {"BONDSMITH_REPORT": str(report), "PYTHONDONTWRITEBYTECODE": "1"} | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    content = report.read_bytes() if report.exists() else None
    rest, notes, listing = (_taken(report, suffix) for suffix in (REST_SUFFIX, NOTES_SUFFIX, LISTING_SUFFIX))
    words = frozenset((notes or b"").decode().split())
    return Run(
        done.returncode, done.stdout, content, runner, tree(files), str(folder), rest and rest.decode(), words, listing
    )


def _taken(report, suffix):
    file = report.with_name(report.name + suffix)
    content = file.read_bytes() if file.exists() else None
    file.unlink(missing_ok=True)
    return content


def lines(results):
    """Results as sorted lines such as `passed tests/test_a.py test_one [row]`."""
    words = ((each.outcome, each.file, each.name, each.row and f"[{each.row}]") for each in results)
    return sorted(" ".join(filter(None, each)) for each in words)
