"""The rules by which a function of JavaScript or TypeScript needs no test."""

import re
import sys
from functools import cached_property

from tree_sitter import Node

from bondsmith.facts.mutants import Exemption
from bondsmith.facts.results import SEPARATOR
from bondsmith.runners.languages.javascript.source import SUFFIXES
from bondsmith.runners.mutants.javascript_functions import around, holder
from bondsmith.runners.syntax import field, normalized, parts, text, walk
from bondsmith.runners.tree import Tree

_LEVELS = "log|trace|debug|verbose|info|warn|warning|error|fatal|table|dir|group|groupEnd"
LOGGING = (
    rf"(?:[\w$]+ \??\. )*(?:(?:console|[#_]?log|[\w#]*[lL]ogger|LOG(?:GER)?) \??\. (?:{_LEVELS})|debug|emitWarning)"
    r" (?:\?\. )?\("
)
_NO_VALUE = ("undefined", "void 0", "return", "return undefined")
_NOT_IMPLEMENTED = re.compile(r"(?i)throw .*(not ?(yet )?(implemented|supported)|implement|abstract|overrid|subclass)")
_STRING_FORM = re.compile(r"toString|\[Symbol\.toStringTag\]|\[.*\b(inspect\.custom|\w*[iI]nspect\w*)\b.*\]")
# What an error's class does only so that it prints under its own name.
_NAMES_AN_ERROR = re.compile(
    r'this \. name = ("\w*"|(this \. constructor|new \. target|[A-Z]\w*) \. name)$|Object \. setPrototypeOf \( this ,'
    r"|(if \( [^()]+ \) (\{ )?)?Error \. captureStackTrace (\?\. )?\( [^()]+ \)( \})?$"
)
_PLATFORM = re.compile(r'(?:process \. platform|(?:os \. )?platform(?: \( \))?) ([!=])==? "(\w+)"')
_OTHER_RUNTIME = re.compile(r'typeof (?:globalThis \. )?(?:window|document|Deno|Bun|define) ([!=])==? "(\w+)"')
# What a polyfill asks for. Node has it, or else a test can run the polyfill.
_BUILT_IN = (
    r"(?:globalThis \. \w+|(?:Object|Array|String|Number|Math|Promise|Symbol|Reflect|Buffer|Intl)(?: \. \w+)*"
    r"|Map|Set|WeakMap|WeakSet|WeakRef|Proxy|BigInt|globalThis|process|URL\w*|Text(?:En|De)coder|AbortController"
    r"|structuredClone|queueMicrotask|setImmediate|performance|fetch)"
)
_HAS_BUILT_IN = re.compile(rf'typeof {_BUILT_IN} ([!=])==? "(\w+)"')
_WINDOWS = re.compile(r"(?i)_?is_?win(dows|32)?( \( \))?")
_EXITS = ("return_statement", "throw_statement")


class Exemptions:
    def __init__(self, root: Node, tree: Tree) -> None:
        self._root, self._tree = root, tree

    def of(self, name: str, function: Node, body: Node) -> Exemption | None:
        *owners, own = name.split(SEPARATOR)
        statements = parts(body) if body.type == "statement_block" else [body]
        if own == "constructor" and statements and _only_passes_on(statements[0], function):
            statements = statements[1:]
        words = [normalized(each) for each in statements]
        if all(each in _NO_VALUE for each in words):
            return "abstract"
        if owners and len(words) == 1 and _NOT_IMPLEMENTED.match(words[0]) and self._is_base(owners[-1]):
            return "abstract"
        if _STRING_FORM.fullmatch(own) and (owners or function.type == "method_definition"):
            return "string_form"
        if own == "constructor" and all(map(_NAMES_AN_ERROR.match, words)):
            return "string_form"
        if all(map(_only_logs, statements)) or (_is_guard(statements[0]) and _all_log(statements[1:])):
            return "logging"
        return "optional" if self._is_for_elsewhere(own, function, statements) else None

    def _is_base(self, owner: str) -> bool:
        name = re.escape(owner).encode()
        sign = re.compile(
            rb"(abstract class|extends)\s+(\w+\.)*%s\b|(inherits|Object\.create)\(.*\b%s\b" % (name, name)
        )
        return any(sign.search(self._tree.source(path)) for path in self._tree.under(".", SUFFIXES))

    def _is_for_elsewhere(self, name: str, function: Node, statements: list[Node]) -> bool:
        """Whether it is defined, is used, or gets past its first line only on another platform or version."""
        if self._is_elsewhere(function) or (len(statements) > 1 and self._always_leaves(statements[0])):
            return True
        if len(statements) == 1 and not field(statements[0], "alternative") and self._condition(statements[0]) is False:
            return True
        whole = holder(function)
        uses = [each for each in self._names.get(name, ()) if not whole.start_byte <= each.start_byte < whole.end_byte]
        return whole.type != "export_statement" and bool(uses) and all(map(self._is_elsewhere, uses))

    def _is_elsewhere(self, node: Node) -> bool:
        for parent in around(node):
            if parent.type in ("if_statement", "ternary_expression") and node != parts(parent)[0]:
                if self._condition(parent) is (node != parent.child_by_field_name("consequence")):
                    return True
            elif (operator := field(parent, "operator")[:2]) in ("&&", "||", "??") and node == parts(parent)[-1]:
                if self._truth(parts(parent)[0]) is (operator != "&&"):
                    return True
            elif parent.type == "switch_case" and (switch := parent.parent and parent.parent.parent):
                subject, case = (normalized(each.child_by_field_name("value")) for each in (switch, parent))
                if _compared(f"{subject[2:-2]} === {case}") is False:
                    return True
            elif parent.type == "statement_block" and node.type != "function_declaration":  # which is hoisted
                earlier = (each for each in parts(parent) if each.end_byte <= node.start_byte)
                if any(map(self._always_leaves, earlier)):
                    return True
            node = parent
        return False

    def _always_leaves(self, statement: Node) -> bool:
        return _is_guard(statement, _EXITS) and self._condition(statement) is True

    def _condition(self, node: Node) -> bool | None:
        is_choice = node.type in ("if_statement", "ternary_expression")
        return self._truth(parts(node)[0]) if is_choice else None

    def _truth(self, node: Node, follows_names: bool = True) -> bool | None:
        """What a condition is in Node on this system. None if that does not depend on the platform alone."""
        operator = field(node, "operator")
        if node.type == "parenthesized_expression" or operator == "!":
            inner = self._truth(parts(node)[0], follows_names)
            return inner if inner is None or not operator else not inner
        if operator in ("&&", "||"):
            sides, decides = [self._truth(each, follows_names) for each in parts(node)], operator == "||"
            return decides if decides in sides else None if None in sides else not decides
        words = normalized(node)
        for use in self._names.get(words, ()) if follows_names else ():
            if use.parent and use.parent.type == "variable_declarator" and use == parts(use.parent)[0]:
                return self._truth(parts(use.parent)[-1], follows_names=False)
        return False if _WINDOWS.fullmatch(words) else _compared(words)

    @cached_property
    def _names(self) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        for node in walk(self._root):
            if node.type.endswith("identifier"):
                found.setdefault(text(node), []).append(node)
        return found


def _compared(words: str) -> bool | None:
    if found := _PLATFORM.fullmatch(words):
        return (found[2] == sys.platform) == (found[1] == "=")
    if found := _OTHER_RUNTIME.fullmatch(words):
        return (found[2] == "undefined") == (found[1] == "=")
    if found := _HAS_BUILT_IN.fullmatch(words):
        return (found[2] == "undefined") != (found[1] == "=")
    return True if words[:1].isupper() and " . " in words and re.fullmatch(_BUILT_IN, words) else None


def _only_passes_on(statement: Node, constructor: Node) -> bool:
    """Whether it is `super(...)` with nothing but the first of the constructor's own parameters."""
    given = parts(constructor.child_by_field_name("parameters"))
    names = [normalized(each.child_by_field_name("pattern") or each) for each in given]
    calls = (
        " ".join(["super (", " , ".join(names[:count]), ")"]).replace("  ", " ") for count in range(len(names) + 1)
    )
    return normalized(statement) in calls


def _is_guard(statement: Node, exits: tuple[str, ...] = ()) -> bool:
    """Whether it is an `if` that ends in one of these statements, or by default holds only a bare `return`."""
    if statement.type != "if_statement" or field(statement, "alternative"):
        return False
    inner = parts(statement)[1]
    statements = parts(inner) if inner.type == "statement_block" else [inner]
    if exits:
        return bool(statements) and statements[-1].type in exits
    return normalized(*statements) == "return"


def _all_log(statements: list[Node]) -> bool:
    return bool(statements) and all(map(_only_logs, statements))


def _only_logs(node: Node) -> bool:
    if node.type == "if_statement":
        return _all_log(parts(node)[1:])
    if node.type in ("statement_block", "else_clause", "expression_statement", "return_statement"):
        return _all_log(parts(node))
    if node.type == "binary_expression" and field(node, "operator") == "&&":
        return _only_logs(parts(node)[-1])
    callee = node.child_by_field_name("function") if node.type == "call_expression" else None
    return bool(callee and re.fullmatch(LOGGING, f"{normalized(callee)} ("))
