"""Reads the files that people write, however their editor saved them, and names each mistake in them."""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from bondsmith.base.errors import BadInput, nearest

MAX_FILE_BYTES = 8 * 2**20
MAX_MISTAKES_SHOWN = 50
T = TypeVar("T")


@dataclass(frozen=True)
class Mistake:
    file: str
    place: str
    what: str
    fix: str = ""

    def __str__(self) -> str:
        return str(BadInput(self.what, where=f"{self.file}: {self.place}" if self.place else self.file, fix=self.fix))


class Mistakes(BadInput):
    """Everything that is wrong with some files, at once."""

    def __init__(self, mistakes: Sequence[Mistake]) -> None:
        lines = [str(mistake) for mistake in mistakes[:MAX_MISTAKES_SHOWN]]
        if len(mistakes) > len(lines):
            lines.append(f"and {len(mistakes) - len(lines)} more")
        super().__init__("\n".join(lines))
        self.mistakes = tuple(mistakes)


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


def read_bytes(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise BadInput("is not a regular file", where=path, fix="name a file")
        with path.open("rb") as file:
            return _within_limit(file.read(MAX_FILE_BYTES + 1), path)
    except OSError as error:
        raise BadInput(f"cannot be read: {error.strerror}", where=path, fix="check its path and permissions") from None


def _within_limit(data: bytes, source: object) -> bytes:
    if len(data) > MAX_FILE_BYTES:
        raise BadInput(f"is larger than the limit of {MAX_FILE_BYTES >> 20} MiB", where=source, fix="make it smaller")
    return data


def decode(data: bytes, source: object) -> str:
    """Returns text with LF line ends, from UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    _within_limit(data, source)
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"line {line} is not UTF-8", where=source, fix="save it as UTF-8") from None
    if "\0" in text:
        raise BadInput("is binary", where=source, fix="save it as UTF-8")
    return re.sub(r"\r\n?", "\n", text)


def parse_json(text: str, source: object) -> Any:
    def no_doubles(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise BadInput(f"the key {key!r} appears twice in one object", where=source, fix="keep one of them")
            found[key] = value
        return found

    if not text.strip():
        raise BadInput("is empty", where=source, fix="write JSON in it")
    try:
        data = json.loads(text, object_pairs_hook=no_doubles)
        json.dumps(data, ensure_ascii=False).encode()  # refuses half a surrogate pair, which nothing could store
    except json.JSONDecodeError as error:
        where = f"{source}: line {error.lineno}, column {error.colno}"
        raise BadInput(f"is not JSON: {error.msg}", where=where, fix=_json_fix(text, error.pos)) from None
    except (RecursionError, ValueError):
        raise BadInput("is nested too deeply, or holds a broken value", where=source, fix="simplify it") from None
    return data


def _json_fix(text: str, position: int) -> str:
    before, after = text[:position].rstrip(), text[position:].lstrip()
    if after.startswith(("//", "/*", "#")):
        return "JSON has no comments: remove this one"
    if re.match(r",\s*[\]}]", after) or (before.endswith(",") and after.startswith(("]", "}"))):
        return "JSON allows no trailing comma: remove it"
    return _pasted(text) or "correct the JSON there"


def _pasted(text: str) -> str:
    """Returns the fix for what a chat or a web page leaves in copied text."""
    if text.lstrip().startswith("```"):
        return "remove the Markdown fence around it"
    if odd := re.search("[\u00a0\u2018\u2019\u201c\u201d]", text):
        line = text.count("\n", 0, odd.start()) + 1
        return f"correct it there; line {line} has a no-break space or a curly quote, which may be the cause"
    return ""


def parse_toml(text: str, source: object) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"is not TOML: {error}", where=source, fix=_pasted(text) or "correct the TOML there") from None


def validate(shape: type[T], data: object, source: object) -> T:
    """Returns the data as a `shape`, or raises `Mistakes` with every place at which it differs."""
    try:
        if issubclass(shape, BaseModel):
            return shape.model_validate(data)
        return TypeAdapter(shape).validate_python(data)
    except ValidationError as error:
        raise Mistakes([_explain(detail, shape, str(source)) for detail in error.errors()]) from None


def _explain(detail: ErrorDetails, shape: object, source: str) -> Mistake:
    path = detail["loc"]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
    found = repr(detail["input"])[:60]
    match detail["type"]:
        case "extra_forbidden":
            return Mistake(source, place, "is not a known key", nearest(str(path[-1]), _keys_at(shape, path[:-1])))
        case "missing":
            return Mistake(source, place, "is missing", "add it")
        case "literal_error" | "enum":
            known = re.findall(r"'([^']*)'", detail["msg"])
            fix = nearest(str(detail["input"]), known) if known else detail["msg"].replace("Input", "it", 1)
            return Mistake(source, place, f"{found} is not allowed here", fix)
        case "value_error":
            return Mistake(source, place, detail["msg"].removeprefix("Value error, "))
        case "model_type" | "dict_type":
            return Mistake(source, place, f"{found} is not a table of keys and values", "write one")
        case "tuple_type" | "list_type":
            return Mistake(source, place, f"{found} is not a list", "put it in square brackets")
    return Mistake(source, place, f"{found} does not fit", detail["msg"].replace("Input", "it", 1))


def _keys_at(shape: object, path: Sequence[int | str]) -> set[str]:
    models = list(_models_in(shape))
    for part in path:
        fields = [f for m in models for name, f in m.model_fields.items() if part in (name, f.alias)]
        if fields:  # otherwise the part is an index, or a name that the user chose
            models = [model for field in fields for model in _models_in(field.annotation)]
    return {field.alias or name for model in models for name, field in model.model_fields.items()}


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
