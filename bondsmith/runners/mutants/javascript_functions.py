"""Finds the functions of a JavaScript or TypeScript file, which mostly take their names from where they stand."""

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from bondsmith.facts.results import SEPARATOR
from bondsmith.runners.languages.javascript import source
from bondsmith.runners.syntax import arguments, field, normalized, parts, text, walk

FUNCTIONS = frozenset((*source.FUNCTIONS, "generator_function_declaration"))
CLASSES = frozenset(("class", "class_declaration", "abstract_class_declaration"))
_SCOPES = CLASSES | {"object", "internal_module", "module"}
# What has a function for its value if one of its parts has.
_PASS_ON = frozenset(
    ("parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression", "type_assertion")
) | {"ternary_expression", "binary_expression"}
_NAME_FIELDS = {
    "variable_declarator": "name",
    "assignment_expression": "left",
    "augmented_assignment_expression": "left",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
}
_TAKES_A_CALLBACK = re.compile(
    r"(?s).*\.(map|flatMap|filter|reduce\w*|forEach|find\w*|some|every|sort|toSorted|from|groupBy|replace\w*"
    r"|then|catch|finally|on|once|listen|subscribe)|(\w+\.)?(set(Timeout|Interval|Immediate)|requestAnimationFrame)"
)
_ROUTE = re.compile(r"[\w$.]+\.(get|post|put|patch|delete|all)")
_EXPORTS = re.compile(r"^(module\.)?exports\b\.?|^this\.")
_DEFAULT = "default"


def is_in_source_test(node: Node) -> bool:
    return node.type == "if_statement" and "import.meta.vitest" in field(node, "condition")


def has_token(node: Node, token: str) -> bool:
    return any(each.type == token for each in node.children)


def around(node: Node) -> Iterator[Node]:
    """Yields its ancestors, from the nearest."""
    while node.parent is not None:
        yield (node := node.parent)


def own_nodes(body: Node) -> Iterator[Node]:
    """Yields what is in a body, but for the insides of other functions."""
    return walk(body, lambda node: node.type not in FUNCTIONS)


def named_functions(root: Node) -> Iterator[tuple[str, Node, Node | None]]:
    """Yields each name, which no other has, with the function and the named one that it is in."""
    taken: Counter[str] = Counter()
    waiting: list[tuple[Node, tuple[str, ...], Node | None]] = [(root, (), None)]
    while waiting:
        node, scope, outer = waiting.pop()
        if is_in_source_test(node):
            continue
        if node.type in FUNCTIONS and (own := _name(node, outer)):
            taken[name := SEPARATOR.join((*scope, own))] += 1
            name += f" ({taken[name]})" if taken[name] > 1 else ""
            yield name, node, outer
            scope, outer = (name,), node
        elif node.type in _SCOPES and (own := _scope_name(node)):
            scope = (*scope, own)
        waiting += ((each, scope, outer) for each in reversed(node.named_children))


def holder(function: Node) -> Node:
    """The function, with the declaration or assignment whose whole value it is."""
    node = function
    while (parent := node.parent) and parent.end_byte - node.end_byte <= len(";") and _only_holds(parent):
        node = parent
    return node


def _only_holds(node: Node) -> bool:
    if node.type in ("lexical_declaration", "variable_declaration"):
        return len(parts(node)) == 1
    return node.type in (*_NAME_FIELDS, "export_statement", "expression_statement")


def _name(function: Node, outer: Node | None) -> str:
    """Empty for a callback, and for a wrapper that is called where it stands."""
    if function.type == "method_definition" or function.type.endswith("_declaration"):
        name = _spelled(function.child_by_field_name("name"))
        name = f"set {name}" if has_token(function, "set") else name
        return "" if outer and _is_an_option(function) else name
    place = _place(function)
    if place.parent is None or _is_called(place) or (outer and _is_an_option(place.parent)):
        return ""
    bound = _bound_name(place) or _route(place) or ("" if outer else _bound_name(_wrapped(place)))
    return field(function, "name") or bound if bound in ("", _DEFAULT) else bound


def _scope_name(node: Node) -> str:
    name = field(node, "name") or _bound_name(_wrapped(_place(node)))
    return "" if name == _DEFAULT and node.type == "object" else name


def _place(node: Node) -> Node:
    while node.parent and node.parent.type in _PASS_ON:
        node = node.parent
    return node


def _is_called(place: Node) -> bool:
    parent = place.parent
    if parent and parent.type == "member_expression":
        return field(parent, "property") in ("call", "apply")
    return parent is not None and place in (parent.child_by_field_name(each) for each in ("function", "constructor"))


def _is_an_option(member: Node) -> bool:
    """Whether it is in an object that is written as an argument. There it is a callback like any other."""
    while member.parent and member.parent.type in ("object", "pair", *_PASS_ON):
        member = member.parent
    return member.type == "object" and member.parent is not None and member.parent.type == "arguments"


def _wrapped(place: Node) -> Node:
    """The outermost call that wraps it, as in `memo(forwardRef(...))`."""
    while (given := place.parent) and given.type == "arguments" and (call := given.parent):
        if call.type != "call_expression" or _TAKES_A_CALLBACK.fullmatch(field(call, "function")):
            break
        place = _place(call)
    return place


def _bound_name(place: Node) -> str:
    if (parent := place.parent) is None:
        return ""
    if parent.type == "export_statement":
        return _DEFAULT
    target = parent.child_by_field_name(_NAME_FIELDS.get(parent.type, "none"))
    if target is None or target == place or target.type.endswith("_pattern"):
        return ""
    name = _EXPORTS.sub("", _spelled(target)).removesuffix(".prototype").replace(".prototype.", SEPARATOR)
    return name or _DEFAULT


def _route(place: Node) -> str:
    """The name of the handler in a call such as `app.get("/cart", ...)`."""
    call = place.parent.parent if place.parent and place.parent.type == "arguments" else None
    if not (call and _ROUTE.fullmatch(field(call, "function"))):
        return ""
    first, last = arguments(call)[0], arguments(call)[-1]
    is_route = first.type == "string" and text(first)[1] == "/" and last == place
    return f"{field(call, 'function')}({normalized(first)})" if is_route else ""


def _spelled(name: Node | None) -> str:
    words = normalized(name)
    return words[1:-1] if name and name.type == "string" else words.replace(" ", "")
