"""Lists the places in which a project may have written down how its tests are run, the most telling first."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from bondsmith.runners.own_commands import ci, nox, tox
from bondsmith.runners.own_commands.invocations import (
    MAX_DEPTH,
    RECIPE_FILES,
    ROOT,
    Invocation,
    Job,
    followed,
    in_shell,
    read_recipes,
)
from bondsmith.runners.shell import UNKNOWN
from bondsmith.runners.tables import TOML, Data, table
from bondsmith.runners.tree import Tree, join, parents

_NAMES = ("test", "tests", "unit", "unittest", "test-unit", "unit-test", "unit-tests", "pytest", "check")
_SCRIPTS = ("scripts/test", "scripts/test.sh", "script/test", "test.sh", "runtests.sh", "run_tests.sh", "run-tests.sh")
_ARGUMENTS = re.compile(r"(?<!\$)\{args(?::([^{}]*))?\}")


def python_jobs(folder: str, tree: Tree, env: Mapping[str, str]) -> Iterator[Job]:
    """Yields the jobs for the Python project in a folder. Each file is read only once it is asked for."""
    for each in (folder, *parents(folder)):
        yield from tox.jobs(each, tree, env)
        yield from nox.jobs(each, tree)
        yield from _of_pyproject(each, tree)
    yield from jobs(folder, tree, r"pytest|unittest|manage\.py|django|test\w*\.(py|sh)|make |scripts?/")


def jobs(folder: str, tree: Tree, sign: str) -> Iterator[Job]:
    """Yields the jobs that a project in any language may have. `sign` is a pattern of what is looked for in CI."""
    for each in (folder, *parents(folder)):
        for program in RECIPE_FILES:
            for target in filter(read_recipes(program, each, tree).has, _NAMES):
                yield list(followed(Invocation((program, target), each), tree))
        for script in (script for script in _SCRIPTS if join(each, script) in tree):
            yield list(followed(Invocation((f"./{script}",), each), tree))
    yield from ci.jobs(tree, sign)


def _of_pyproject(folder: str, tree: Tree) -> Iterator[Job]:
    """Yields the test scripts of hatch, pdm, poe and taskipy."""
    tools = table(TOML.read(join(folder, "pyproject.toml"), tree), "tool")
    envs = table(tools, "hatch", "envs") | table(TOML.read(join(folder, "hatch.toml"), tree), "envs")
    place = Invocation(folder=folder)
    for name in (name for name in ("hatch-test", "test", "tests", "default") if name in envs):
        own = table(envs, name)
        around = place.with_env(_variables(table(envs, "default", "env-vars") | table(own, "env-vars"), folder))
        scripts = table(own, "scripts")
        if name == "hatch-test":
            words = (each for key in ("extra-args", "default-args") for each in _listed(own.get(key, [])))
            scripts = {"run": "pytest {args}"} | scripts
            scripts["run"] = [_ARGUMENTS.sub(" ".join(map(str, words)).replace("\\", ""), str(scripts["run"]))]
        yield from _of_scripts(scripts, _NAMES if name == "default" else (*_NAMES, "run"), around, tree)
    for key in (("pdm", "scripts"), ("poe", "tasks"), ("taskipy", "tasks")):
        yield from _of_scripts(table(tools, *key), _NAMES, place, tree)


def _of_scripts(scripts: Data, names: tuple[str, ...], place: Invocation, tree: Tree) -> Iterator[Job]:
    def started(name: str, depth: int) -> Iterator[Invocation]:
        own = table(scripts, name)
        around = place.with_env(_variables(table(own, "env"), place.folder))
        written = own.get("cmd") or own.get("shell") or own.get("composite") or own.get("sequence") or scripts[name]
        lines = [" ".join(map(str, written))] if isinstance(own.get("cmd"), list) else _listed(written)
        for line in (line for line in lines if isinstance(line, str)):
            source = _ARGUMENTS.sub(lambda found: found[1] or "", line).replace("{root}", "${PWD}")
            for found in in_shell(re.sub(r"(?<!\$)\{[^{}]*\}", "${UNKNOWN}", source), around, tree):
                if found.words[0] in scripts and found.words[0] != name and depth:
                    inner = started(found.words[0], depth - 1)
                    yield from (replace(each, words=each.words + found.words[1:]) for each in inner)
                else:
                    yield found

    return (list(started(name, MAX_DEPTH)) for name in names if name in scripts)


def _variables(written: Data, folder: str) -> dict[str, str]:
    values = {name: str(value).replace("{root}", join(ROOT, folder)) for name, value in written.items()}
    return {name: re.sub(r"[{$]", UNKNOWN, value) for name, value in values.items()}


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
