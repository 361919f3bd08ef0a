"""Whether a Go test has the same rows whatever the code under test does, unless it fails or skips.

That is so if each `t.Run` is a plain statement, at most inside loops over literal tables, with no way to leave before
it, and if `t` goes nowhere that could make more rows.
"""

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from bondsmith.runners.languages.go_packages import TEST, Declaration, Packages
from bondsmith.runners.languages.go_state import declares, is_read_in_place
from bondsmith.runners.syntax import arguments, field, parts, text, walk
from bondsmith.runners.tree import folder_of

_HANDLE = re.compile(r"\*?(\w+\.)?(T|F|TB)")
_MAKES_ROWS = ("Run", "Add", "Fuzz")
_SIMPLE = re.compile(r"func \w+\((\w+) \*testing\.T\)")
_MAY_MAKE_ROWS = r"\b%s\b(?!\.(?!Run)\w)"  # without this, the rest need not be read
_ASSERTS = re.compile(r"github\.com/stretchr/testify/(assert|require)|gotest\.tools(/v3)?/assert")
_EXITS = ("return_statement", "break_statement", "continue_statement", "goto_statement")
_FUNCTIONS = ("func_literal", "function_declaration")
_PLAIN = ("expression_statement", "statement_list", "block")
MAX_DEPTH = 8


def has_fixed_rows(test: Declaration, packages: Packages) -> bool:
    if (simple := _SIMPLE.match(test.text)) and not re.search(_MAY_MAKE_ROWS % simple[1], test.text[simple.end() :]):
        return True
    calls = _calls_that_make_rows(test, packages, 0)
    return calls is not None and all(_is_always_made(call, calls, test, packages) for call in calls)


def _calls_that_make_rows(function: Declaration, packages: Packages, depth: int) -> list[Node] | None:
    """None if there may be others, which are not in the function itself."""
    calls, handles = [], _handles(function)
    for use in (node for name in handles for node in function.uses(name) if not declares(node)):
        if not (use.parent and (call := use.parent.parent)):
            return None
        if use.parent.type == "argument_list":
            if not _makes_no_rows(call, function, packages, depth):
                return None
        elif use.parent.type != "selector_expression":
            return None
        elif (method := field(use.parent, "field")) in _MAKES_ROWS:
            if call.type != "call_expression" or (method != "Add" and not _ends_with_a_literal(call, handles)):
                return None
            calls.append(call)
    return calls


def _handles(function: Declaration) -> set[str]:
    """The names of the parameters that are a `*testing.T` or the like, also of the functions inside it."""
    parameters = (node for node in walk(function.node) if node.type == "parameter_declaration")
    typed = (each for each in parameters if _HANDLE.fullmatch(field(each, "type")))
    return {text(name) for each in typed for name in each.children_by_field_name("name")} - {"_"}


def _ends_with_a_literal(call: Node, handles: Collection[str]) -> bool:
    """Whether the function that it runs is written out, and its own `t` is followed too."""
    last = arguments(call)[-1:]
    if not last or last[0].type != "func_literal":
        return False
    first = parts(last[0].child_by_field_name("parameters"))[:1]
    return all(field(each, "name") in (*handles, "", "_") for each in first)


def _makes_no_rows(call: Node, caller: Declaration, packages: Packages, depth: int) -> bool:
    """Whether what is handed `t` here is an assertion, or a helper of the package's tests that has no subtest."""
    qualifier, _, name = field(call, "function").rpartition(".")
    if qualifier:
        return bool(_ASSERTS.fullmatch(caller.imports.get(qualifier, "")))
    helpers = packages.named(name, folder_of(caller.file))
    is_local = any(map(declares, caller.uses(name)))
    return (
        bool(helpers)
        and not is_local
        and depth < MAX_DEPTH
        and all(
            each.file.endswith(TEST)
            and each.node.type == "function_declaration"
            and _handles(each)
            and _calls_that_make_rows(each, packages, depth + 1) == []
            for each in helpers
        )
    )


def _is_always_made(call: Node, calls: Collection[Node], test: Declaration, packages: Packages) -> bool:
    """Follows a call up to the function around it, which must be the test or a subtest."""
    if field(call, "function").endswith(".Run") and not _is_named_by_the_test(arguments(call)[0]):
        return False
    node, end = call, call.start_byte
    while (around := node.parent) and around.type not in _FUNCTIONS:
        if around.type == "for_statement" and _has_fixed_length(around, test, packages):
            end = around.end_byte
        elif around.type not in _PLAIN:
            return False
        node = around
    if not around or not (around == test.node or (around.parent and around.parent.parent in calls)):
        return False
    return not any(each.start_byte < end for each in _exits(node))


def _is_named_by_the_test(name: Node) -> bool:
    """Whether the code has no say in a row's name, by which `-run` or `-skip` may leave it out."""
    called = (field(node, "function") for node in walk(name) if node.type == "call_expression")
    return all(each.startswith(("fmt.", "strconv.", "strings.")) or each == "string" for each in called)


def _exits(body: Node) -> Iterator[Node]:
    return (node for node in walk(body, lambda node: node.type != "func_literal") if node.type in _EXITS)


def _has_fixed_length(loop: Node, test: Declaration, packages: Packages) -> bool:
    clause = parts(loop)[0]
    if clause.type != "range_clause" or not (table := clause.child_by_field_name("right")):
        return False
    if table.type != "identifier":
        return _is_literal_table(table)
    name = text(table)
    users = [test] if any(map(declares, test.uses(name))) else list(packages.near(name, folder_of(test.file)))
    uses = [(each, node) for each in users for node in each.uses(name)]
    if users != [test]:  # a function with a variable of that name of its own, from its start, does not use the table
        local = {each for each, node in uses if each.node.type != "var_spec" and _starts_with_own(each, name)}
        uses = [(each, node) for each, node in uses if each not in local]
    defined = [node for _, node in uses if declares(node)]
    if len(defined) != 1 or not all(each.file.endswith(TEST) for each, _ in uses):
        return False
    value = _value_of(defined[0])
    if not (value and _is_literal_table(value) and _is_in_scope(defined[0], table)):
        return False
    is_map = field(value, "type").startswith("map")
    others = (node for _, node in uses if node != defined[0])
    return all(is_read_in_place(node) and not (is_map and text(node.next_sibling) == "[") for node in others)


def _starts_with_own(function: Declaration, name: str) -> bool:
    uses = function.uses(name)
    return declares(uses[0]) and all(_is_in_scope(uses[0], each) for each in uses[1:])


def _is_in_scope(name: Node, use: Node) -> bool:
    """Whether a use is of the variable that is declared with this name, and not of one outside it."""
    statement = name
    while (around := statement.parent) and around.type not in ("statement_list", "block", "source_file"):
        statement = around
    return bool(around and (not around.parent or statement.end_byte <= use.start_byte < around.end_byte))


def _value_of(name: Node) -> Node | None:
    holder = name.parent.parent if name.parent and name.parent.type == "expression_list" else name.parent
    values = parts(holder.child_by_field_name("value") or holder.child_by_field_name("right")) if holder else []
    return values[0] if holder and holder.type != "range_clause" and len(values) == 1 else None


def _is_literal_table(table: Node) -> bool:
    """Whether the number of its rows is written out. Keys that the code gives could be equal, or set the length."""
    kind = table.child_by_field_name("type")
    if table.type != "composite_literal" or not kind:
        return table.type == "int_literal"
    rows = parts(table.child_by_field_name("body"))
    keys = (key for row in rows if row.type == "keyed_element" for key in parts(parts(row)[0]))
    is_table = kind.type in ("slice_type", "implicit_length_array_type", "map_type")
    return is_table and all(key.type.endswith(("string_literal", "int_literal", "rune_literal")) for key in keys)
