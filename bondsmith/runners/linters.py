"""Finds the linters and type checkers that a project is already set up for."""

import re
from collections.abc import Iterator

from bondsmith.runners.javascript.manifest import Manifest
from bondsmith.runners.proposal import Proposal, RepoFiles
from bondsmith.runners.python.environment import Environment
from bondsmith.runners.tables import table

Found = tuple[str, str, str]  # role, tool, command
_PYTHON = (
    ("lint", "ruff", "check .", ("ruff.toml", ".ruff.toml")),
    ("lint", "flake8", "", (".flake8",)),
    ("types", "mypy", ".", ("mypy.ini", ".mypy.ini")),
    ("types", "pyright", "", ("pyrightconfig.json",)),
)
_SCRIPTS = {"lint": ("lint",), "types": ("typecheck", "type-check", "check-types", "test:types", "test:typescript")}
_PACKAGES = (
    ("lint", "eslint", "eslint ."),
    ("lint", "@biomejs/biome", "biome lint"),
    ("types", "typescript", "tsc --noEmit"),
)


def linters(site: RepoFiles, test: Proposal) -> list[Proposal]:
    """At most one of each role, for the project of a test Gate."""
    found = {role: (tool, run) for role, tool, run in reversed(list(_candidates(site, test)))}
    return [Proposal(tool, run, test.cwd, role, test.install) for role, (tool, run) in sorted(found.items())]


def _candidates(site: RepoFiles, test: Proposal) -> Iterator[Found]:
    match test.tool:
        case "pytest" | "unittest":
            yield from _python(Environment(site, test.cwd, test.tool == "pytest"))
        case "go":
            yield "lint", "vet", "go vet ./..."
        case "cargo" if site.program("cargo-clippy"):
            yield "lint", "clippy", "cargo clippy --workspace --all-targets -- -D warnings"
        case "node" | "jest" | "vitest":
            yield from _javascript(Manifest(site, test.cwd))


def _python(environment: Environment) -> Iterator[Found]:
    settings = environment.text("pyproject.toml", "setup.cfg", "tox.ini")
    for role, tool, arguments, files in _PYTHON:
        if any(map(environment.has, files)) or re.search(rf"^\[(tool\.)?{tool}[\].]", settings, re.M):
            chooses_files = tool == "mypy" and re.search(r"^files\s*=", f"{settings}\n{environment.text(*files)}", re.M)
            yield role, tool, f"{environment.tool(tool)} {'' if chooses_files else arguments}".strip()


def _javascript(manifest: Manifest) -> Iterator[Found]:
    scripts = table(manifest.data, "scripts")
    for role, names in _SCRIPTS.items():
        yield from ((role, name, f"{manifest.manager} run {name}") for name in names if name in scripts)
    for role, package, command in _PACKAGES:
        if package in manifest.dependencies and (role == "lint" or manifest.has("tsconfig.json")):
            yield role, command.split()[0], f"npx --no-install {command}"
