"""Compares two versions of a file in a language that has no Reader, leaving out comments and what layout it can."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from bondsmith.runners.syntax import is_comment, parse, text, walk
from bondsmith.runners.tables import TOML

# Pygments' names of the languages, by suffix. In the first, a line's end is like any other space.
_FREE_FORM = {
    **dict.fromkeys(("c", "h"), "c"),
    **dict.fromkeys(("cc", "cpp", "cxx", "hh", "hpp", "hxx", "cu"), "cpp"),
    "java": "java",
    "cs": "csharp",
    "dart": "dart",
    "zig": "zig",
    "proto": "protobuf",
}
_BY_LINES = {
    **dict.fromkeys(("pyx", "pxd", "pxi"), "cython"),
    "kt": "kotlin",
    "swift": "swift",
    "scala": "scala",
    "rb": "ruby",
    "php": "php",
    "lua": "lua",
    "sql": "sql",
    "css": "css",
    "scss": "scss",
    "ex": "elixir",
    "exs": "elixir",
    "cmake": "cmake",
    "tf": "terraform",
}
_DIRECTIVE = re.compile(
    r"#!|/\*[!+]|#\s*(cython|distutils|frozen_string_literal|(en)?coding)\s*[:=]|#\[|--\s*(name:|\+|migrate:)"
    r"|.*(\\|\?\?/|\?>)\s*$|.*\\u000[adAD]|(?s:.*)(@(ORM|Route|Assert)\b|\[clinic |!re2c)"
)
_REMARK = re.compile(r"Token\.(Comment\.(Single|Multi\w*|Special)|Literal\.String\.Doc)")
SHELL = (".sh", ".bash")


def does_the_same(path: str, old: bytes, new: bytes) -> bool:
    """Whether they differ only in comments and layout. False also where that cannot be told."""
    with suppress(ValueError, RecursionError):
        return (read := _reader(path, new)) is not None and read(old.decode()) == read(new.decode())
    return False


def is_code(path: str) -> bool:
    return path.endswith(SHELL) or path.rpartition(".")[2] in _FREE_FORM | _BY_LINES


def _reader(path: str, content: bytes) -> Callable[[str], object] | None:
    suffix = path.rpartition(".")[2]
    if path.endswith(SHELL) or re.match(rb"#!\S*(/|/env )(ba|da)?sh\b", content):
        return _shell
    if language := (_FREE_FORM | _BY_LINES).get(suffix):
        return lambda source: "".join(_tokens(language, source, by_lines=suffix in _BY_LINES)).strip()
    return {"json": _json, "toml": _toml, "yaml": _yaml, "yml": _yaml}.get(suffix)


def _tokens(language: str, source: str, *, by_lines: bool) -> Iterator[str]:
    from pygments.lexers import get_lexer_by_name

    space, last = "", ""
    for token, value in get_lexer_by_name(language).get_tokens(source):
        if token[:1] == ("Error",):
            raise ValueError
        if _REMARK.fullmatch(str(token)) and not _DIRECTIVE.match(value):
            space += "\n" if value.endswith("\n") else "" if "\n" in space and by_lines else " "
        elif token[:1] == ("Text",) and not value.strip():
            space += value
        elif value:
            yield _separator(space, last, value, by_lines=by_lines) + value
            space, last = "", value


def _separator(space: str, left: str, right: str, *, by_lines: bool) -> str:
    """Returns as much of the space between two tokens as may matter."""
    if by_lines:
        return "\n" + space.rpartition("\n")[2] if "\n" in space else space and " "
    would_join = re.fullmatch(r"""[\w"'.]{2}|[-+*/%&|^<>=!:?.]{2}""", left[-1:] + right[:1])
    return " " if space and would_join else ""


def _shell(source: str) -> object:
    if (root := parse("bash", source.encode())).has_error:
        raise ValueError
    nodes = walk(root, lambda node: node.type not in ("string", "heredoc_body", "concatenation"))
    kept = (node for node in nodes if node.type != ";" and (not is_comment(node) or text(node).startswith("#!")))
    return [
        (node.type, sum(not is_comment(each) for each in node.named_children))
        if node.child_count and node.type not in ("string", "heredoc_body", "concatenation")
        else text(node)
        for node in kept
    ]


def _json(source: str) -> object:
    return repr(json.loads(source))


def _toml(source: str) -> object:
    if (data := TOML.load(source.encode())) is None:
        raise ValueError
    return repr(data)


def _yaml(source: str) -> object:
    """Compares the parser's events, so that no tag is built and no alias expanded."""
    import yaml

    try:
        events = list(yaml.parse(source, yaml.SafeLoader))
    except yaml.YAMLError as error:
        raise ValueError from error
    keys = ("anchor", "tag", "implicit", "value")
    return [(type(each), *(getattr(each, key, None) for key in keys)) for each in events]
