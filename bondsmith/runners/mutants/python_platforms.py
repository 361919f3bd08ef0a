"""Tells the Python functions that only another platform, version or set of packages may have, or may call."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from bondsmith.runners.syntax import field, text, walk

_CONDITION = re.compile(
    r"\b(sys\.(platform|version_info|implementation)|os\.name|platform\.\w+\(|TYPE_CHECKING|hasattr\((os|sys|signal)\b)"
    r"|\b_?(IS_|ON_|is_|on_)?(WIN(32|DOWS)?|windows|MAC(OS)?|macos|DARWIN|PYPY|PY\d+\w*|HAS_\w+|(DJANGO_)?VERSION)\b"
)
_IS_POSIX = re.compile(r"""(sys\.platform != .win32.|os\.name (== .posix.|!= .nt.)|not (IS_)?WIN\w*)""")
_ONLY_ELSEWHERE = re.compile(r"\b(winreg|_winapi|msvcrt|windll|WinDLL|win32(api|con|file)|jnius)\b")
_FILE = re.compile(r"(^|[/_])(win(32|dows)?|darwin|macos|osx|android)(_\w+)?(\.py$|/)")


class Platforms:
    def __init__(self, path: str, root: Node) -> None:
        self._path, self._root = path, root

    def is_optional(self, function: Node) -> bool:
        if _FILE.search(self._path) or _is_conditional(function) or _ONLY_ELSEWHERE.search(field(function, "body")):
            return True
        name = function.child_by_field_name("name")
        uses = [each for each in self._names[text(name)] if each != name]
        return bool(uses) and all(map(_is_conditional, uses))

    @cached_property
    def _names(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for node in walk(self._root) if _CONDITION.search(text(self._root)) else ():
            if node.type == "identifier":
                found[text(node)].append(node)
        return found


def _is_conditional(node: Node) -> bool:
    for inner, around in _outwards(node):
        if around.type == "except_clause" and re.match(r"except\W+(Import|ModuleNotFound)Error", text(around)):
            return True
        if around.type in ("if_statement", "elif_clause") and _CONDITION.search(test := field(around, "condition")):
            holds_here = inner.type == "block" and _IS_POSIX.fullmatch(test)
            if not holds_here and inner != around.child_by_field_name("condition"):
                return True
    return False


def _outwards(node: Node) -> Iterator[tuple[Node, Node]]:
    while around := node.parent:
        yield node, around
        node = around
