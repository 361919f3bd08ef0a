"""Reads a harness's settings and arguments. What is malformed reads as empty, for the harness itself to refuse."""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from bondsmith.workers.port import Event

_STRING_OR_EXTRA = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|,(?=(?:\s|//[^\n]*\n)*[}\]])')


def from_json(text: str) -> Event:
    """Takes comments, and a comma at the end of a list, as Pi does."""
    for each in (text := text.removeprefix("\ufeff"), None):
        with suppress(ValueError):
            return table(json.loads(each or _STRING_OR_EXTRA.sub(lambda found: found[1] or "", text)))
    return {}


def from_toml(text: str) -> Event:
    with suppress(ValueError):
        return tomllib.loads(text)
    return {}


def table(value: Any, *keys: str) -> Event:
    """Returns the table under these keys."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def texts(value: Any) -> Iterator[str]:
    """Yields every string in a value, however deep."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts(inner)


def commands(value: Any) -> Iterator[str]:
    """Yields the command line of each hook and server in a value, however deep."""
    if isinstance(value, dict) and "command" in value:
        yield " ".join(texts([value["command"], value.get("args")]))
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from commands(inner)


def option(args: Sequence[str], *names: str) -> list[str]:
    """Lists the values that a command line gives an option."""
    words = [word for arg in args for word in (arg.split("=", 1) if arg.startswith("--") else [arg])]
    return [value for name, value in pairwise(words) if name in names]


def paths(values: Any) -> tuple[str, ...]:
    return tuple(each for each in texts(values) if each.startswith(("/", "~/")))
