"""The programs that run tasks from files of their own, other than make, just and the package managers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from bondsmith.runners.tables import Key, file_type
from bondsmith.runners.tree import Tree, join

# What a task installs. It is like a manifest's dependencies, which a change may add to.
DEPENDENCY_KEYS = frozenset({"deps", "dependencies", "extra-dependencies", "extras", "features", "dependency_groups"})


@dataclass(frozen=True)
class TaskRunner:
    files: tuple[str, ...] = ()  # that are all its own
    keys: tuple[tuple[str, Key], ...] = ()  # its parts of other files
    hides_linters: bool = False  # whether it can start one that those do not name as a command
    runs_package_scripts: bool = False

    def commands(self, folder: str, tree: Tree) -> Iterator[str]:
        """Yields each string of its settings in a folder as shell source, since any may be a command."""
        for name, key in (*self.keys, *((name, ()) for name in self.files)):
            if (kind := file_type(name)) and join(folder, name) in tree:
                for text in _strings(kind.read(join(folder, name), tree), key):
                    yield re.sub(r"(?<!\$)\{+[^}]*\}+", "${UNKNOWN}", text)


def _strings(data: object, key: Key) -> Iterator[str]:
    if isinstance(data, dict):
        for name, value in data.items():
            if name not in DEPENDENCY_KEYS and (not key or fnmatchcase(str(name), key[0])):
                yield from _strings(value, key[1:])
    elif isinstance(data, list):
        is_one_command = all(isinstance(each, str) and " " not in each for each in data)
        yield from [" ".join(data)] if is_one_command else (text for each in data for text in _strings(each, key))
    elif isinstance(data, str):
        yield data


def _tool(*key: str) -> tuple[tuple[str, Key], ...]:
    return (("pyproject.toml", ("tool", *key)),)


_TOX_INI = tuple((file, (name,)) for file in ("tox.ini", "setup.cfg") for name in ("tox", "tox:tox", "testenv*"))
_PRE_COMMIT = TaskRunner((".pre-commit-config.yaml",), hides_linters=True)
TASK_RUNNERS = {
    "tox": TaskRunner(("toxfile.py",), (*_TOX_INI, ("tox.toml", ("*",)), *_tool("tox"))),
    "nox": TaskRunner(("noxfile.py",)),
    "invoke": TaskRunner(("tasks.py",)),
    "inv": TaskRunner(("tasks.py",)),
    "poe": TaskRunner(("poe_tasks.toml",), _tool("poe")),
    "pdm": TaskRunner(keys=_tool("pdm", "scripts")),
    "rye": TaskRunner(keys=_tool("rye", "scripts")),
    "hatch": TaskRunner(keys=(*_tool("hatch", "envs"), ("hatch.toml", ("envs",))), hides_linters=True),
    "pixi": TaskRunner(keys=(*_tool("pixi", "tasks"), ("pixi.toml", ("tasks",)))),
    "mise": TaskRunner(keys=(("mise.toml", ("tasks",)), (".mise.toml", ("tasks",)))),
    "task": TaskRunner(("Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "taskfile.yaml"), _tool("taskipy")),
    "rake": TaskRunner(("Rakefile",), hides_linters=True),
    "pre-commit": _PRE_COMMIT,
    "prek": _PRE_COMMIT,
    "lefthook": TaskRunner(("lefthook.yml", "lefthook.yaml", ".lefthook.yml")),
    "turbo": TaskRunner(("turbo.json",), runs_package_scripts=True),
    "lerna": TaskRunner(runs_package_scripts=True),
    "nx": TaskRunner(("nx.json",), hides_linters=True, runs_package_scripts=True),
}
