"""Whether some Go tests could leave anything in their process for another test, or meet what another has left.

It follows every name from those tests through the tree's own packages, and from a type to all its methods. They leave
nothing if all that it finds is functions, types, constants, variables that they only read, and parts of other packages
that are known to keep no state. Whatever it cannot tell counts as state.
"""

import re
from collections.abc import Collection, Iterable
from functools import cache, partial

from tree_sitter import Node

from bondsmith.runners.languages.go_packages import TEST, Declaration, Packages
from bondsmith.runners.syntax import field, parts, text, walk
from bondsmith.runners.tree import folder_of

_STATELESS = re.compile(
    r"bufio|bytes|cmp|container/\w+|context|crypto/(hmac|md5|rand|sha\d+|subtle)|database/sql/driver|embed"
    r"|encoding(/(base\d+|binary|csv|hex|json|pem|xml))?|errors|fmt|hash(/\w+)?|html|io(/fs)?|iter|maps"
    r"|math(/(big|bits|cmplx))?|net/(netip|url)|path(/filepath)?|reflect|regexp(/syntax)?|slices|sort|strconv|strings"
    r"|sync(/atomic)?|testing(/(fstest|iotest|quick))?|text/\w+|time|unicode(/\w+)?"
    r"|github\.com/stretchr/testify/(assert|require)|github\.com/google/go-cmp/cmp(/cmpopts)?"
)
_STATELESS_MEMBERS = {
    "io/ioutil": r"Read\w+|Discard|NopCloser",
    "log": r"(Print|Fatal|Panic)\w*|New|Logger",
    "math/rand": r"New\w*|Rand|Source",
    "net": r"IP\w*|Parse\w+|CIDRMask|HardwareAddr|(Join|Split)HostPort",
    "net/http": r"(Status|Method|Handler|NewRequest|Request|Response)\w*|Header|Cookie|Error|(New)?ServeMux",
    "net/http/httptest": r"NewRequest|\w+Recorder",
    "os": r"Read(File|Dir)|Open|L?[Ss]tat|Get(env|wd)|LookupEnv|(Err|Is|Path|Mode)\w+|File\w*|DirFS|Exit",
    "runtime": r"GOOS|GOARCH|Caller|Version|NumCPU|Gosched",
}
_STATEFUL_MEMBERS = re.compile(r"time\.Local|fmt\.Scan\w*|testing\.(Init|Main\w*|Run\w+)|crypto/rand\.Reader")
_SETS_UP = re.compile(r"\.(Setenv|Chdir)\b")  # undone after the test, but what was read meanwhile may be kept
_PLAIN_TYPE = re.compile(r"bool|string|byte|rune|u?int\d*|float\d+|complex\d+|time\.(Duration|Time|Month)")
_SEALED = re.compile(r"(errors\.New|fmt\.Errorf|regexp\.MustCompile)\(|\*regexp\.Regexp$")  # with no way to change it
_LITERALS = re.compile(r"(int|float|rune|\w+_string)_literal|true|false")
MAX_DECLARATIONS = 5000
MAX_DEPTH = 20


def loads_quietly(package: str) -> bool:
    """Whether importing it changes nothing for the packages around it. A hash function registers itself."""
    is_known = bool(_STATELESS.fullmatch(package)) or package in _STATELESS_MEMBERS
    return is_known and not package.startswith("crypto/")


def leaves_state(roots: Collection[Declaration], packages: Packages) -> bool:
    """`roots` are of one package's test files. A variable among them is their own: nothing else may use it."""
    return _variables_read(roots, packages) is None


def leaves_or_meets_state(roots: Collection[Declaration], packages: Packages) -> bool:
    """Also whether they read a variable that anything in its package but `init` may write."""
    if (variables := _variables_read(roots, packages)) is None:
        return True
    for variable, name in variables:
        others = (each for each in packages.near(name, folder_of(variable.file)) if each.names != ("init",))
        if not _only_read(variable, (node for each in others for node in each.uses(name)), packages):
            return True
    return False


def _variables_read(roots: Collection[Declaration], packages: Packages) -> set[tuple[Declaration, str]] | None:
    """None if they may do more than read."""
    tested, found, seen = {folder_of(each.file) for each in roots}, list(roots), set(roots)
    resolves, variables = cache(partial(_resolves, packages=packages)), set()
    for each in found:
        has_no_body = each.node.type == "function_declaration" and not each.node.child_by_field_name("body")
        if has_no_body or len(found) > MAX_DECLARATIONS or not resolves(each.file) or _SETS_UP.search(each.text):
            return None
        for (package, name), nodes in each.mentions.items():
            if not (folder := packages.modules.folder(package) if package else folder_of(each.file)):
                if not _is_stateless(package, name) or any(map(_is_assigned, nodes)):
                    return None
                continue
            sees_tests = each.file.endswith(TEST) and folder in tested
            for used in packages.named(name, folder) if name not in ("_", "init") else ():
                if used.file.endswith(TEST) and not sees_tests:
                    continue
                if used.node.type == "var_spec" and used not in roots:
                    variables.add((used, name))
                    if not _only_read(used, nodes, packages):
                        return None
                if used not in seen:
                    seen.add(used)
                    found.append(used)
    return variables


def _resolves(path: str, packages: Packages) -> bool:
    """Whether it is plain from which package each name of a file is."""
    words = packages.tree.text(path)
    names = (name for name, _ in packages.imports(path) if name != "_")
    return packages.is_readable(path) and all(name.isidentifier() and f"{name}." in words for name in names)


def _is_stateless(package: str, name: str) -> bool:
    if _STATELESS.fullmatch(package):
        return not _STATEFUL_MEMBERS.fullmatch(f"{package}.{name}")
    return bool(re.fullmatch(_STATELESS_MEMBERS.get(package, "(?!)"), name))


def _only_read(variable: Declaration, nodes: Iterable[Node], packages: Packages) -> bool:
    """Whether these uses only read a variable, and take no reference from it."""
    folder, uses = folder_of(variable.file), [node for node in nodes if not declares(node)]
    values = parts(variable.node.child_by_field_name("value"))
    kind = variable.node.child_by_field_name("type") or next(iter(values), None)
    if kind and kind.type == "composite_literal":
        kind = kind.child_by_field_name("type")
    if not kind or len(values) > 1 or any(map(_is_assigned, uses)):
        return False
    if _SEALED.match(text(kind)):
        return True
    if any(_may_be_receiver(use, folder, packages) for use in uses):
        return False
    if kind.type not in ("slice_type", "map_type"):
        return _is_plain(kind, folder, packages)
    return all(_is_plain(each, folder, packages) for each in parts(kind)) and all(map(is_read_in_place, uses))


def _is_plain(kind: Node, folder: str, packages: Packages, depth: int = 0) -> bool:
    """Whether a copy of a value of this type, or of this literal, shares nothing with it."""
    inner: list[Node | None]
    if _PLAIN_TYPE.fullmatch(text(kind)) or _LITERALS.fullmatch(kind.type):
        return True
    if kind.type in ("array_type", "implicit_length_array_type"):
        inner = [kind.child_by_field_name("element")]
    elif kind.type == "struct_type" and "*" not in text(kind):
        inner = [each.child_by_field_name("type") for each in parts(parts(kind)[0])]
    elif kind.type == "type_identifier":
        specs = (each.node for each in packages.named(text(kind), folder) if each.node.type.startswith("type_"))
        inner = [each.child_by_field_name("type") for each in specs] or [None]
    else:
        return False
    return depth < MAX_DEPTH and all(each and _is_plain(each, folder, packages, depth + 1) for each in inner)


def is_read_in_place(use: Node) -> bool:
    """Whether a slice or a map is only ranged over, indexed or measured here."""
    if not (around := use.parent):
        return False
    if around.type == "argument_list":
        return bool(around.parent and field(around.parent, "function") == "len")
    return around.child_by_field_name("right" if around.type == "range_clause" else "operand") == use and (
        around.type in ("range_clause", "index_expression")
    )


def declares(use: Node) -> bool:
    """Whether this is where a variable or a parameter gets its name."""
    around = use.parent
    if around and around.type == "expression_list" and around.parent:
        return around.parent.child_by_field_name("left") == around and any(
            each.type == ":=" for each in around.parent.children
        )
    return bool(around and around.type != "qualified_type" and use in around.children_by_field_name("name"))


def _whole(use: Node) -> Node:
    """The longest expression that stands for a part of what is named here."""
    while around := use.parent:
        is_part = around.type in ("selector_expression", "index_expression") and parts(around)[0] == use
        is_pointee = around.type == "unary_expression" and field(around, "operator") == "*"
        if not (is_part or is_pointee or around.type == "parenthesized_expression"):
            break
        use = around
    return use


def _is_assigned(use: Node) -> bool:
    """Whether it or a part of it is written here, or has its address taken."""
    if not (around := (whole := _whole(use)).parent):
        return False
    if around.type == "expression_list":
        return bool(around.parent and around.parent.child_by_field_name("left") == around)
    if around.type == "slice_expression":
        return parts(around)[0] == whole
    return around.type in ("inc_statement", "dec_statement") or (
        around.type == "unary_expression" and field(around, "operator") == "&"
    )


def _may_be_receiver(use: Node, folder: str, packages: Packages) -> bool:
    """Whether a method that takes a pointer may be called on it here, or bound to it."""
    if (whole := _whole(use)) == use:
        return False
    members = {field(node, "field") for node in walk(whole) if node.type == "selector_expression"}
    methods = (each.node for member in members for each in packages.near(member, folder))
    is_of_time = any(member.startswith(("Unmarshal", "Gob")) for member in members)
    return is_of_time or any(field(each, "name") in members and "*" in field(each, "receiver") for each in methods)
