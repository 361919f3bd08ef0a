"""Reads tox's test environment, from tox.ini, setup.cfg, tox.toml or pyproject.toml."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from bondsmith.runners.own_commands.invocations import ROOT, Invocation, Job, followed
from bondsmith.runners.shell import UNKNOWN
from bondsmith.runners.tables import INI, TOML, Data, table
from bondsmith.runners.tree import Tree, join

MAX_SUBSTITUTIONS = 6
_NAMES = ("py", "py3", "test", "tests", "unit", "unittest", "pytest")
_CONDITION = re.compile(r"([\w{},.!-]+):\s+(.*)")
_USUAL_FACTOR = re.compile(r"!.*|py[\d.]*|3\.\d+|tests?|unit(test)?s?|pytest|linux|sqlite3?")
_SUBSTITUTION = re.compile(r"\{([^{}]*)\}")
_REFERENCE = re.compile(r"\{\[([^\]]+)\]([\w-]+)\}")


def jobs(folder: str, tree: Tree, env: Mapping[str, str]) -> Iterator[Job]:
    """Yields what its environments for tests run: those with such a name, which inherit, and then the general one."""
    sections = INI.read(join(folder, "tox.ini"), tree) or INI.read(join(folder, "setup.cfg"), tree)
    settings = TOML.read(join(folder, "tox.toml"), tree)
    if not (settings or "testenv" in sections):
        settings = table(TOML.read(join(folder, "pyproject.toml"), tree), "tool", "tox")
    if isinstance(legacy := settings.get("legacy_tox_ini"), str):
        sections = INI.load(legacy.encode(errors="replace")) or {}
    general = table(sections, "testenv") or table(settings, "env_run_base")
    named = (table(sections, f"testenv:{name}") or table(settings, "env", name) for name in _NAMES)
    for own in (*filter(None, named), {}):
        yield list(_Environment(general | own, sections, folder, env).invocations(tree))


@dataclass(frozen=True)
class _Environment:
    settings: Data
    sections: Data
    folder: str
    env: Mapping[str, str]  # the user's

    def invocations(self, tree: Tree) -> Iterator[Invocation]:
        moved = self.settings.get("changedir") or self.settings.get("change_dir") or "."
        place = Invocation(folder=self.folder, env=self._variables()).moved("".join(self._lines(moved)) or ".")
        written = self.settings.get("commands")
        for words in map(self._words, written if isinstance(written, list) else self._lines(written)):
            yield from followed(replace(place, words=tuple(words[1:] if words[:1] == ["-"] else words)), tree)

    def _variables(self) -> dict[str, str]:
        written = self.settings.get("setenv") or self.settings.get("set_env")
        if isinstance(written, dict):
            return {name: " ".join(self._words([value])) for name, value in written.items()}
        pairs = (line.partition("=") for line in self._lines(written))
        return {name.strip(): value.strip() for name, equals, value in pairs if equals}

    def _words(self, command: object) -> list[str]:
        """Splits a line of an INI file, or fills in a list of a TOML file."""
        if isinstance(command, str):
            try:
                return shlex.split(command, comments=True)
            except ValueError:
                return []
        words = []
        for item in command if isinstance(command, list) else ():
            if isinstance(item, str):
                whole = self._filled(item)
                words += whole.split() if item.startswith("{posargs") else [whole]
            elif table(item).get("replace") == "posargs":
                words += self._words(item.get("default", []) if isinstance(item.get("default"), list) else [])
            else:
                words.append(UNKNOWN)
        return words

    def _lines(self, value: object) -> list[str]:
        """The lines of a setting that hold in a usual environment, filled in."""
        text = value if isinstance(value, str) else ""
        for _ in range(MAX_SUBSTITUTIONS):
            text = _REFERENCE.sub(lambda found: str(table(self.sections, found[1]).get(found[2], "")), text)[:20_000]
        lines = []
        for line in filter(None, map(str.strip, re.sub(r"\\\n", " ", text).splitlines())):
            if not (condition := _CONDITION.fullmatch(line)):
                lines.append(self._filled(line))
            elif _is_usual(condition[1]):
                lines.append(self._filled(condition[2]))
        return lines

    def _filled(self, text: str) -> str:
        for _ in range(MAX_SUBSTITUTIONS):
            text = _SUBSTITUTION.sub(lambda found: self._value(found[1]), text)
        return text

    def _value(self, key: str) -> str:
        kind, _, rest = key.partition(":")
        if kind == "posargs":
            return rest if key != ":" else ":"
        if kind == "env":
            name, has_default, default = rest.partition(":")
            return default if has_default and name not in self.env else UNKNOWN
        here = join(ROOT, self.folder)
        known = {"toxinidir": here, "tox_root": here, "envpython": "python", "env_python": "python", "/": "/", ":": ":"}
        return "" if kind == "tty" else known.get(key, UNKNOWN)


def _is_usual(condition: str) -> bool:
    """Whether a line such as `py312-!cov: pytest` is for a plain run on some Python."""
    choices = re.sub(r"\{([^,}]*)[^}]*\}", r"\1", condition).split(",")
    return any(all(map(_USUAL_FACTOR.fullmatch, choice.split("-"))) for choice in choices)
