"""Splits a file in which some keys are a runner's or a linter's: pyproject.toml, setup.cfg, package.json."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Collection, Iterable
from copy import deepcopy
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from bondsmith.runners.tree import Tree

Data = dict[str, Any]
Key = tuple[str, ...]


@dataclass(frozen=True)
class FileType:
    parse: Callable[[str], Any]
    dump: Callable[[Data], str]

    def load(self, source: bytes | None) -> Data | None:
        """Parses a file, or returns None. A file that is not there is empty."""
        try:
            data = self.parse(source.decode("utf-8-sig")) if source else {}
        except (ValueError, RecursionError, configparser.Error):
            return None
        return data if isinstance(data, dict) else None

    def read(self, path: str, tree: Tree) -> Data:
        return self.load(tree.source(path)) or {}


def _parse_toml(text: str) -> Data | None:
    try:
        return tomllib.loads(text)
    except ValueError:  # tomlkit is much slower, but also reads TOML 1.1
        import tomlkit

        try:
            return tomlkit.parse(text).unwrap()
        except tomlkit.exceptions.TOMLKitError:
            return None


def _dump_toml(data: Data) -> str:
    import tomlkit

    return tomlkit.dumps(data)


def _parse_yaml(text: str) -> object:
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        return None


def _parse_ini(text: str) -> Data:
    parser = configparser.RawConfigParser(strict=False, default_section="")
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def _dump_ini(data: Data) -> str:
    lines = []
    for name, section in data.items():
        lines += [f"[{name}]", *(f"{key} = {value}".replace("\n", "\n    ") for key, value in section.items())]
    return "".join(f"{line}\n" for line in lines)


TOML = FileType(_parse_toml, _dump_toml)
INI = FileType(_parse_ini, _dump_ini)
JSON = FileType(json.loads, lambda data: json.dumps(data, indent=2) + "\n")
YAML = FileType(_parse_yaml, json.dumps)
_BY_SUFFIX = {"toml": TOML, "ini": INI, "cfg": INI, "json": JSON, "yml": YAML, "yaml": YAML}


def file_type(name: str) -> FileType | None:
    return _BY_SUFFIX.get(name.rpartition(".")[2])


def table(data: object, *key: str) -> Data:
    """The table under some keys, or an empty one."""
    for part in key:
        data = data.get(part) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


@dataclass(frozen=True)
class Tables:
    type: FileType
    keys: tuple[Key, ...]  # the runner's; the last part of each may be a glob
    shared: tuple[Key, ...] = ()  # tables of what tests depend on: a blend has the entries of both sides

    def tests(self, source: bytes | None) -> str:
        data = self.type.load(source) or {}
        found = self._split(data)[1] | self._united(data, data)
        texts = {key: json.dumps(value, sort_keys=True, default=str) for key, value in found.items()}
        return "\n".join(f"{'.'.join(key)} = {texts[key]}" for key in sorted(texts))

    def blend(self, code: bytes | None, tests: bytes | None) -> bytes | None:
        ours, theirs = self.type.load(code), self.type.load(tests)
        if ours is None or theirs is None:
            return code
        blended = self._split(ours)[0]
        for key, value in (self._split(theirs)[1] | self._united(ours, theirs)).items():
            _put(blended, key, value)
        if _bare(blended) == _bare(ours):
            return code
        return tests if _bare(blended) == _bare(theirs) else self.type.dump(blended).encode(errors="replace")

    def hides_keys(self, source: bytes | None) -> bool:
        """Whether a file does not parse, and may hold some of the runner's keys."""
        named = any(key[-1].rstrip("*").encode() in (source or b"") for key in (*self.keys, *self.shared))
        return named and self.type.load(source) is None

    def _split(self, data: Data) -> tuple[Data, dict[Key, Any]]:
        rest, found = deepcopy(data), {}
        for *above, pattern in self.keys:
            holder = table(rest, *above)
            for name in [name for name in holder if fnmatchcase(name, pattern)]:
                found[(*above, name)] = holder.pop(name)
        return rest, found

    def _united(self, ours: Data, theirs: Data) -> dict[Key, Any]:
        return {key: table(theirs, *key) | table(ours, *key) for key in self.shared if table(theirs, *key)}


def with_keys_of(
    kind: FileType, new: bytes | None, old: bytes | None, keys: Iterable[Key], spared: Collection[str]
) -> bytes | None:
    """Returns the new file with some keys as the old one has them. Each part of a key may be a glob.

    Keys with a `spared` name stay as they are, at any depth. A file that cannot be parsed is put back whole.
    """
    ours, theirs = kind.load(new), kind.load(old)
    if ours is None or theirs is None:
        named = (re.split(r"[*\[]", key[-1])[0].encode() for key in keys)
        return old if any(name in (new or b"") + (old or b"") for name in named) else new
    blended = ours
    for key in keys:
        blended = _with_key(blended, theirs, key, spared)
    if blended == ours:
        return new
    if blended == theirs or new is None:
        return old
    if kind is JSON and (indent := re.search(rb"^[ \t]+", new, re.M)):  # a formatter may be among the Gates
        return (json.dumps(blended, indent=indent[0].decode(), ensure_ascii=False) + "\n").encode(errors="replace")
    return kind.dump(blended).encode(errors="replace")


def _with_key(ours: Data, theirs: Data, key: Key, spared: Collection[str]) -> Data:
    blended = dict(ours)
    for name in (name for name in ours | theirs if fnmatchcase(name, key[0]) and name not in spared):
        if key[1:] or (isinstance(ours.get(name), dict) and isinstance(theirs.get(name), dict)):
            inner = _with_key(table(ours, name), table(theirs, name), key[1:] or ("*",), spared)
            if inner != table(ours, name):
                blended[name] = inner
                if not inner and name not in theirs:
                    del blended[name]
        elif name in theirs:
            blended[name] = theirs[name]
        else:
            del blended[name]
    return blended


def _put(data: Data, key: Key, value: object) -> None:
    for part in key[:-1]:
        if not isinstance(data.get(part), dict):
            data[part] = {}
        data = data[part]
    data[key[-1]] = value


def _bare(data: Data) -> Data:
    """Drops the empty `tool` or `scripts` that taking a key out leaves behind."""
    return {key: value for key, value in data.items() if value != {} or key not in ("tool", "scripts")}
