"""Reads the secrets out of a file of settings: dotenv, JSON, TOML, YAML, PEM, or any with lines of `name = value`.

Such a file also holds values like `true` and `localhost`. Those are no secrets, and hiding them would wreck a log.
"""

import io
import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath

from bondsmith.base.key_shapes import find_keys, looks_random
from bondsmith.base.redaction import embedded_secrets, is_placeholder, is_secret_name

MAX_SETTINGS = 200  # a file with more values is data, in which hashes and ids are usual
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])([\w.-]{1,100})["']?(?:[ \t]*(?:=>|=|:(?!//))|(?<=password) )[ \t]*"""
    r"""(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"'{<\[]\S*))"""
)
_PLACE = re.compile(r"\w[\w+.-]*://\S*|[~.]*(/[\w.@-]+)+\.\w{1,5}")  # a URL, or a file's path
_MIXED = re.compile(r"(?<![^\W_])(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{12,}", re.IGNORECASE)


def secrets_in_file(name: str, data: bytes) -> frozenset[str]:
    """Returns the values that are secrets by their name, by their shape, or since they look random."""
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors="replace")
    if "\0" in text:
        return frozenset()
    pairs = {(_as_variable(key), value.strip()) for key, value in _pairs(PurePath(name), text)}
    # A password such as "postgres" is ordinary if it is in a name, or is also the name of the user.
    public = {word for key, _ in pairs for word in key.lower().split("_")}
    public |= {value for key, value in pairs if value.isalpha() and not is_secret_name(key)}
    encoded, is_data = text.encode(), len(pairs) > MAX_SETTINGS
    found = {encoded[key.start : key.end].decode(errors="replace") for key in find_keys(encoded)}
    for key, value in pairs:
        found.update(embedded_secrets(value))
        if _PLACE.fullmatch(value):
            continue
        if is_secret_name(key) or (not is_data and _is_random(value)):
            found.update((value, *(line.strip() for line in value.splitlines() if not line.startswith("-----"))))
    return frozenset(value for value in found if value not in public and not is_placeholder(value))


def _is_random(value: str) -> bool:
    is_word = len(value) >= 12 and value.split() == [value]
    return is_word and bool(_MIXED.search(value) or (re.search(r"\d", value) and looks_random(value.encode())))


def _as_variable(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", key).upper()


def _pairs(path: PurePath, text: str) -> Iterator[tuple[str, str]]:
    """Yields each value as a program would read it, and as it is written, since either may be printed."""
    yield from ((found[1], found[2] or found[3] or found[4] or "") for found in _ASSIGNMENT.finditer(text))
    if len(text.split()) == 1 and not _ASSIGNMENT.search(text.strip().rstrip("=")):
        yield path.name, text
    with suppress(ValueError, RecursionError):  # what does not parse has been read line by line
        if path.suffix == ".json" or text.lstrip().startswith("{"):
            yield from _leaves("", json.loads(text))
        elif path.suffix == ".toml":
            yield from _leaves("", tomllib.loads(text))
        elif path.suffix in (".yml", ".yaml"):
            yield from _yaml_pairs(text)
        elif "env" in path.name.lower() or path.suffix == ".vars":
            from dotenv.parser import parse_stream

            yield from ((each.key, each.value) for each in parse_stream(io.StringIO(text)) if each.key and each.value)


def _leaves(key: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(name, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(key, inner)


def _yaml_pairs(text: str) -> Iterator[tuple[str, str]]:
    """Reads tokens and builds nothing, so that neither an unknown tag nor an alias matters."""
    import yaml

    key, is_key = "", False
    with suppress(yaml.YAMLError):
        for token in yaml.scan(text):
            if isinstance(token, yaml.ScalarToken) and is_key:
                key = token.value
            elif isinstance(token, yaml.ScalarToken):
                yield key, token.value
            is_key = isinstance(token, yaml.KeyToken)
