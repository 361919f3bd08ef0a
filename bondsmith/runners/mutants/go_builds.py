"""Which Go code is not for a plain build on this machine."""

import platform
import re
import sys
from collections.abc import Iterator

from tree_sitter import Node

from bondsmith.runners.syntax import field, normalized, parse, parts, text, walk

_SYSTEM = r"aix|android|darwin|dragonfly|freebsd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris|wasip1|windows|zos"
_PROCESSOR = r"386|amd64|arm|arm64|loong64|mips(?:64)?(?:le)?|ppc64(?:le)?|riscv64|s390x|wasm"
_IN_NAME = re.compile(rf"(?:_({_SYSTEM}))?(?:_({_PROCESSOR}))?\.go$")
_IGNORED = re.compile(r"(^|/)([_.]|testdata/)")
_HERE = {
    "runtime . GOOS": sys.platform,
    "runtime . GOARCH": {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine()),
}
_TAGS = frozenset({*_HERE.values(), "unix", "gc", *(f"go1.{minor}" for minor in range(1, 27))})


def has_conditions(path: str, source: bytes) -> bool:
    """Whether some build leaves this file out."""
    return bool(_IGNORED.search(path)) or any(_constraints(path, source))


def is_left_out(path: str, source: bytes) -> bool:
    """Whether a plain build leaves this file out, or may do so for want of a C compiler."""
    are_met = (_is_met(each, has_cgo) for each in _constraints(path, source) for has_cgo in (True, False))
    return bool(_IGNORED.search(path)) or not all(are_met)


def is_for_elsewhere(node: Node) -> bool:
    """Whether it is in a branch that only another system or processor takes."""
    while around := node.parent:
        if around.type == "if_statement" and "runtime." in field(around, "condition"):
            branch = {True: "alternative", False: "consequence", None: ""}
            if around.child_by_field_name(branch[_truth(around.child_by_field_name("condition"))]) == node:
                return True
        elif around.type == "expression_switch_statement" and (here := _HERE.get(_words(around, "value"))):
            taken = [case for case in parts(around) if f'"{here}"' in field(case, "value")]
            if node not in taken and (node.type == "expression_case" or (node.type == "default_case" and taken)):
                return True
        node = around
    return False


def _constraints(path: str, source: bytes) -> Iterator[str]:
    """Yields each in the form of a `//go:build` line."""
    if in_name := _IN_NAME.search(path.rpartition("/")[2]):
        yield from filter(None, in_name.groups())
    root = parse("go", source)
    for node in root.children:
        if node.type != "comment":
            break
        if found := re.match(r"//go:build\s(.+)", text(node)):
            yield found[1]
        elif found := re.match(r"//\s*\+build\s(.+)", text(node)):
            yield " || ".join(found[1].split()).replace(",", " && ")
    imports = (node for node in parts(root) if node.type == "import_declaration")
    if any(text(node) == '"C"' for each in imports for node in walk(each)):
        yield "cgo"


def _is_met(constraint: str, has_cgo: bool) -> bool:
    tags = _TAGS | {"cgo"} if has_cgo else _TAGS
    expression = re.sub(r"[\w.]+", lambda tag: str(tag[0] in tags).lower(), constraint.strip())
    values = (node for node in walk(parse("go", f"var _ = {expression}\n".encode())) if node.type == "expression_list")
    return _truth(next((each for node in values for each in parts(node)), None)) is not False


def _truth(condition: Node | None) -> bool | None:
    """None if it depends on more than the platform."""
    if not condition:
        return None
    operator, sides = field(condition, "operator"), parts(condition)
    if condition.type in ("true", "false"):
        return condition.type == "true"
    if condition.type == "parenthesized_expression":
        return _truth(sides[0])
    if operator == "!":
        return None if (truth := _truth(sides[0])) is None else not truth
    if operator in ("&&", "||"):
        truths, deciding = set(map(_truth, sides)), operator == "||"
        return deciding if deciding in truths else None if None in truths else not deciding
    if operator in ("==", "!=") and (here := _HERE.get(_words(condition, "left"))) and "string" in sides[-1].type:
        return (text(sides[-1])[1:-1] == here) == (operator == "==")
    return None


def _words(node: Node, name: str) -> str:
    return normalized(node.child_by_field_name(name))
