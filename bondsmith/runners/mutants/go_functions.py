"""The functions of a Go file: their names, their results, and which of them are exempt."""

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from bondsmith.facts.mutants import Exemption
from bondsmith.facts.results import SEPARATOR
from bondsmith.runners.languages.go_packages import TEST
from bondsmith.runners.languages.go_state import declares
from bondsmith.runners.mutants.go_builds import is_for_elsewhere, is_left_out
from bondsmith.runners.mutants.port import Function
from bondsmith.runners.syntax import field, normalized, parse, parts, text, walk
from bondsmith.runners.tree import Tree, folder_of

LOGGING = (
    r"(?!.* \. (Fatal|D?Panic|Exit)\w* \()(defer )?(\w+ \. )*([gks]?log|logrus|zap|Log|\w*[lL]ogger)( \( \))?"
    r"( \. \w+ \(.*\))? \. (Print|Debug|Info|Warn|Error|Trace|Log|Msg)\w* \(.*\)$"
)
MAX_STATEMENTS_OF_MAIN = 6
_STRING_FORM = re.compile(
    r"(String|GoString|Error) \( \) (\( \w* ?)?string( \))?|Format \( \w* ?fmt \. State , \w* ?rune \) ?"
    r"|LogValue \( \) slog \. Value"
)
_ASKS_WHETHER_TO_LOG = re.compile(r"^(len|V|Load|Getenv|Is\w*)$|[eE]nabled|[dD]ebug|[vV]erbose|[lL]evel")
_NOT_IMPLEMENTED = re.compile(r"(panic|return) .*(not |un)implemented", re.I)
_EMPTY_OBJECT = re.compile(r"return (&? ?\w+( \[ [\w ,]+ \])? \{ \}|new \( \w+ \))( , nil)?")


def functions(path: str, tree: Tree) -> Iterator[Function]:
    """A name that comes again, as `init` may, gets a number."""
    source, counts, around = tree.source(path), Counter[str](), list[Function]()
    is_optional = is_left_out(path, source)
    for node in walk(parse("go", source)):
        if not (name := _name(node)) or not (body := node.child_by_field_name("body")):
            continue
        around = [each for each in around if each.node.end_byte > node.start_byte]
        outer = around[-1] if around else None
        name = SEPARATOR.join(filter(None, [outer.name if outer else _receiver_type(node), name]))
        counts[name] += 1
        has_result = any(text(kind) != "error" for kind in result_types(node)) and not _only_returns_itself(node)
        exempt = _exemption(node, has_result, path, tree) or (outer.exempt if outer else None)
        if not exempt and (is_optional or is_for_elsewhere(node) or _is_used_only_elsewhere(node, path, tree)):
            exempt = "optional"
        numbered = name if counts[name] == 1 else f"{name} ({counts[name]})"
        around.append(Function(numbered, node, body, has_result, outer, exempt))
        yield around[-1]


def result_types(function: Node) -> list[Node]:
    """One for each result."""
    if not (result := function.child_by_field_name("result")) or result.type != "parameter_list":
        return [result] if result else []
    return [parts(each)[-1] for each in parts(result) for _ in parts(each)[:-1] or [each]]


def receiver(function: Node) -> str:
    """What a method calls its own object, if it does."""
    return next((field(each, "name") for each in parts(function.child_by_field_name("receiver"))), "").strip("_")


def gives_itself(function: Node, at: int) -> bool:
    """Whether this result is always the method's own object, or nil beside an error."""
    kinds = result_types(function)
    if not (name := receiver(function)) or not (body := function.child_by_field_name("body")):
        return False
    nodes = list(walk(function, lambda node: node.type != "func_literal"))
    returns = [[text(each) for values in parts(node) for each in parts(values)] for node in nodes if _is_return(node)]
    if any(text(node) == name and _is_set(node) for node in walk(body)):
        return False
    given = {values[at] if len(values) == len(kinds) else "" for values in returns}
    may_fail = text(kinds[-1]) == "error"
    return name in given and given <= ({name, "nil"} if may_fail else {name})


def package_files(path: str, tree: Tree) -> list[str]:
    """Those of the folder of this file, but for tests."""
    files = tree.under(folder_of(path), (".go",))
    return sorted(each for each in files if folder_of(each) == folder_of(path) and not each.endswith(TEST))


def _name(node: Node) -> str:
    """Empty for what is not a function, or cannot be called by a name."""
    name = ""
    if node.type in ("function_declaration", "method_declaration"):
        name = field(node, "name")
    elif node.type == "func_literal" and (values := node.parent) and (holder := values.parent):
        left = parts(holder.child_by_field_name("left")) if holder.type == "short_var_declaration" else []
        names = holder.children_by_field_name("name") if holder.type == "var_spec" else left
        named = zip((each for each in names if each.is_named), parts(values), strict=False)
        name = next((text(each) for each, value in named if value == node), "")
    return "" if name == "_" else name


def _receiver_type(function: Node) -> str:
    own = function.child_by_field_name("receiver")
    return next((text(node) for node in walk(own) if node.type == "type_identifier"), "") if own else ""


def _is_return(node: Node) -> bool:
    return node.type == "return_statement"


def _is_set(name: Node) -> bool:
    """Whether a name is declared or assigned to here."""
    holder = name.parent.parent if name.parent and name.parent.type == "expression_list" else None
    targets = (holder.child_by_field_name(each) for each in ("left", "alias")) if holder else ()
    return declares(name) or name.parent in targets


def _only_returns_itself(function: Node) -> bool:
    """A method that takes its object by value returns a copy, which is a result."""
    results = (at for at, kind in enumerate(result_types(function)) if text(kind) != "error")
    return "*" in field(function, "receiver") and all(gives_itself(function, at) for at in results)


def _statements(block: Node | None) -> list[Node]:
    return [each for inner in parts(block) for each in parts(inner) if each.type != "empty_statement"]


def _exemption(function: Node, has_result: bool, path: str, tree: Tree) -> Exemption | None:
    statements, kind = _statements(function.child_by_field_name("body")), _receiver_type(function)
    signature = " ".join(normalized(function.child_by_field_name(each)) for each in ("name", "parameters", "result"))
    only = normalized(*statements) if len(statements) == 1 else ""
    if kind and _STRING_FORM.fullmatch(signature):
        return "string_form"
    if not has_result and all(_only_logs(each, function) for each in statements):
        return "abstract" if all(map(_is_return, statements)) else "logging"
    if not kind and field(function, "parameters") == "()" and _EMPTY_OBJECT.fullmatch(only):
        return "abstract"
    if kind and _NOT_IMPLEMENTED.match(only) and _is_a_base(kind, path, tree):
        return "abstract"
    return "optional" if _only_starts_the_program(function) else None


def _only_logs(statement: Node, function: Node) -> bool:
    """Also true of a return that says no more than that all is well."""
    if _is_return(statement):
        return all(text(each) in ("nil", receiver(function)) for values in parts(statement) for each in parts(values))
    if statement.type == "block":
        return all(_only_logs(each, function) for each in _statements(statement))
    if statement.type == "if_statement":
        branches = (statement.child_by_field_name(each) for each in ("initializer", "consequence", "alternative"))
        called = re.findall(r"(\w+) \(", normalized(statement.child_by_field_name("condition")))
        only_asks = all(map(_ASKS_WHETHER_TO_LOG.search, called))
        return only_asks and all(_only_logs(each, function) for each in branches if each)
    return bool(re.match(LOGGING, normalized(statement)))


def _is_a_base(kind: str, path: str, tree: Tree) -> bool:
    """Whether a type is embedded in its package, or has no fields, so that it is only of use embedded."""
    sign = re.compile(rf"(^|{{)\s*\*?{kind}\s*(//.*|}})?\s*$|\b{kind} struct\s*{{\s*}}", re.M)
    return any(sign.search(tree.text(each)) for each in package_files(path, tree))


def _only_starts_the_program(function: Node) -> bool:
    """A test cannot call `main`, and so the custom is a short one that calls what can be tested."""
    if function.type != "function_declaration" or field(function, "name") != "main":
        return False
    nodes = list(walk(function))
    count = sum(len(parts(node)) for node in nodes if node.type == "statement_list")
    operators = {field(node, "operator") for node in nodes if node.type == "binary_expression"}
    has_logic = any(node.type in ("for_statement", "expression_switch_statement") for node in nodes)
    return count <= MAX_STATEMENTS_OF_MAIN and not has_logic and operators <= {"==", "!="}


def _is_used_only_elsewhere(function: Node, path: str, tree: Tree) -> bool:
    """Whether only the code of other platforms or builds calls a function that is not exported."""
    name = function.child_by_field_name("name")
    if not name or text(name)[0].isupper() or text(name) in ("main", "init"):
        return False
    word, is_used = text(name).encode(), False
    for file in package_files(path, tree):
        root = parse("go", source) if word in (source := tree.source(file)) else None
        for found in re.finditer(rb"\b%s\b" % word, source) if root else ():
            use = root and root.descendant_for_byte_range(*found.span())
            is_inside = file == path and function.start_byte <= found.start() < function.end_byte
            if use and use.type.endswith("identifier") and not is_inside:
                if not is_for_elsewhere(use) and not is_left_out(file, source):
                    return False
                is_used = True
    return is_used
