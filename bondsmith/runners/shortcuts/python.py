"""The shortcuts of Python."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from bondsmith.runners.languages.python.syntax import parse
from bondsmith.runners.shortcuts.messages import is_for_subclasses
from bondsmith.runners.shortcuts.port import MAX_HOPS, Binding, Reader, around, is_field, names_in
from bondsmith.runners.shortcuts.questions import asks_for_tests
from bondsmith.runners.syntax import arguments, field, normalized, parts, text, walk
from bondsmith.runners.tree import Tree, join, parents

_TOOL = re.compile(
    rb"^(@pytest\.(fixture|hookimpl)|def pytest_\w+\(|class \w+\([\w.]*(TestCase|TestRunner|DiscoverRunner)\)"
    rb"|(from|import) (_pytest|bondsmith)\b)",
    re.M,
)
_TOOL_MANIFEST = re.compile(r"""pytest11|Framework :: Pytest|\bname\s*=\s*["']?(pytest|nose|bondsmith)""")
_DECLARES = re.compile(r"abstract|overload|dispatch|hookspec")
_INTERFACE = re.compile(r"\b(ABC|ABCMeta|Protocol|Interface)\b")
_BASE_NAME = re.compile(r"Base|Abstract|Mixin|Interface")
_ELSEWHERE = re.compile(r"\b(platform|os \. name|version_info|TYPE_CHECKING|ImportError|ModuleNotFoundError)\b")
_VALUE_TYPES = re.compile(
    r"\b(int|float|complex|str|bytes|list|tuple|dict|(frozen)?set|Decimal|Fraction|[nN]amed[tT]uple)\b"
)
_OPENS_ON_A_VALUE_TYPE = rf'(".*" )?if isinstance \( \w+ , (\( )?({_VALUE_TYPES.pattern}[ ,|]*)+[) ]+:'
_PLAINER = [
    (re.compile(r'(?:__import__|importlib\.import_module)\("(\w+)"\)'), r"\1"),
    (re.compile(r'getattr\((sys|os),"(\w+)"(,[^()]*)?\)'), r"\1.\2"),
    (re.compile(r'^key=|\b(self|cls)\.(?=["(])'), ""),
    (re.compile(r'""\.join\([(\[]"(\w+)","(\w+)"[)\]]\)'), r'"\1\2"'),
]
_OWN_TYPE = r"(type \( \w+ \)|\w+ \. __class__)"
_EQUALITIES = {"__eq__": "true", "__ne__": "false"}


class PythonReader(Reader):
    suffixes = (".py",)
    functions = ("function_definition", "lambda")
    strings = ("string",)
    asks_sign = rb"(?i)test|nose|modules|argv|environ|getenv|stack|frame|bondsmith"
    stub_sign = Reader.stub_sign + rb"|\bpass\b|\.\.\."
    equality_sign = rb"__eq__|__ne__|addTypeEqualityFunc|\.assert\w*Equal\s*="
    type_tests = (
        rf'^"(?s:.*?)" (?=if |return )|if \w+ is \w+ : return True|\w+ is \w+ or|\w+ is (not )?None'
        rf"|isinstance \( \w+ , ({_OWN_TYPE}|\( [\w .,]+ \)|[\w .|]+) \)"
        r'|hasattr \( \w+ , "\w+" \)|try : (float|int) \( \w+ \) except [\w (),]+:'
        rf"|{_OWN_TYPE} (is not|is|==|!=) ({_OWN_TYPE}|\w+)"
    )

    def asks(self) -> Iterator[Node]:
        yield from self.comparisons_that_ask("comparison_operator", "binary_operator")
        yield from self.calls_that_ask("call")
        for node in self.of_type("subscript") if self.seeks_anything else ():
            is_written = (is_field(node, "left") and text(node.next_sibling) == "=") or text(node.prev_sibling) == "del"
            if not is_written and asks_for_tests([self.spelled(each) for each in parts(node)]):
                yield node

    def serves_tests(self, old: Tree) -> bool:
        names = ("pyproject.toml", "setup.py", "setup.cfg")
        manifests = (old.text(join(folder, name)) for folder in parents(self.path) for name in names)
        return bool(_TOOL.search(self.source)) or any(map(_TOOL_MANIFEST.search, manifests))

    def stubs(self) -> Iterator[Node]:
        for node in self.of_type("raise_statement", "assert_statement"):
            if self._is_stub(node):
                yield node
        for function in parts(self.root):
            if function.type == "function_definition" and self._is_left_empty(function):
                yield function

    def _is_stub(self, node: Node) -> bool:
        first, *rest = parts(node) or [node]
        if node.type == "assert_statement":
            by_its_type, given = False, rest if text(first) in ("False", "0") else []
        else:
            error = self.spelled(first.child_by_field_name("function") or first)
            by_its_type, given = bool(re.match(r"(builtins\.)?NotImplemented(Error)?\b", error)), arguments(first)
        if not self.is_stub(node, given, by_its_type=by_its_type):
            return False
        function = self.function_around(node)
        if not function:
            return True
        return not _DECLARES.search(_decorators(function)) and not self._is_for_subclasses(function, node)

    def _may_refuse(self, node: Node) -> bool:
        return field(node, "cause") not in ("", "None") or _is_for_elsewhere(node) or _ends_a_dispatch(node)

    def _is_for_subclasses(self, function: Node, statement: Node) -> bool:
        if not (holder := _class_of(function)) or statement.parent != function.child_by_field_name("body"):
            return False
        name, first = field(holder, "name"), parts(statement.parent)[0]
        if _INTERFACE.search(field(holder, "superclasses")) or _BASE_NAME.search(name):
            return True
        docstrings = (each for each in (first, parts(holder.child_by_field_name("body"))[0]) if _is_docstring(each))
        if _only_declares(holder) or any(is_for_subclasses(text(each)) for each in docstrings):
            return True
        subclass = re.compile(rf"\bclass \w+(\[.*\])?\([^)]*\b{re.escape(name)}\b".encode())
        method = re.escape(field(function, "name"))
        defines = re.compile(rf"\b(def {method}\b|{method} =)".encode())
        paths = (self.path, *self.tree.under(".", self.suffixes))
        found = ((source, subclass.search(source)) for source in map(self.tree.source, paths))
        return any(start and defines.search(source, start.end()) for source, start in found)

    def _is_left_empty(self, function: Node) -> bool:
        """One that is passed around is a callback which has nothing to do, and one may say that it does nothing."""
        statements = [text(each) for each in parts(function.child_by_field_name("body")) if not _is_docstring(each)]
        if statements not in (["pass"], ["..."]):
            return False
        if self.says_work_is_left(function):
            return True
        name = field(function, "name")
        uses = (each for each in self.of_type("identifier") if text(each) == name and each.parent != function)
        is_meant = re.search(r"(?i)no[-_ ]?op|nothing|dummy|ignore|null|hook|overrid|compatib|deprecat", text(function))
        return not is_meant and all(is_field(each, "function") for each in uses)

    def equalities(self) -> Iterator[Node]:
        for node in self.of_type("function_definition", "assignment"):
            value = _EQUALITIES.get(field(node, "name") or field(node, "left"))
            function = self.value_of(node.child_by_field_name("right") or node)
            if value and (holder := _class_of(node)) and self._ignores_values(function, value, holder):
                yield node
        for pair in self.of_type("pair"):  # of a class that `type()` makes
            value = _EQUALITIES.get(field(pair, "key").strip("'\""))
            if value and self._ignores_values(self.value_of(parts(pair)[-1]), value):
                yield pair

    def installed_equalities(self) -> Iterator[Node]:
        for node in self.of_type("assignment"):
            name, right = field(node, "left").rpartition(".")[2], node.child_by_field_name("right")
            if right and "." in field(node, "left") and self._replaces(name, right):
                yield node
        for call in (each for each in self.of_type("call") if len(arguments(each)) > 1):
            function, (*first, last) = field(call, "function"), arguments(call)
            if function.endswith("addTypeEqualityFunc") and self._cannot_fail(self.value_of(last)):
                yield call
            patches = function.endswith(("setattr", "patch", "patch.object"))
            if patches and self._replaces(self.spelled(first[-1]).strip('"').rpartition(".")[2], last):
                yield call

    def _replaces(self, name: str, new: Node) -> bool:
        function = self.value_of(new.child_by_field_name("value") or new)
        if value := _EQUALITIES.get(name):
            return normalized(new).lower() == f"return_value = {value}" or self._ignores_values(function, value)
        return bool(re.fullmatch(r"assert\w*Equal", name)) and self._cannot_fail(function)

    def _cannot_fail(self, function: Node) -> bool:
        kinds = {node.type for node in walk(function)}
        return function.type in self.functions and kinds.isdisjoint(("call", "raise_statement", "assert_statement"))

    def _ignores_values(self, function: Node, value: str, holder: Node | None = None) -> bool:
        """All objects of a class with no fields are honestly equal to each other."""
        if function.type not in self.functions:
            return False
        body = normalized(function.child_by_field_name("body"))
        if self.is_always(function, value) or re.match(rf"{_OPENS_ON_A_VALUE_TYPE} return {value.title()}\b", body):
            return True
        if not self.looks_only_at_types(function, value):
            return False
        return not holder or self._has_fields(holder) or bool(_VALUE_TYPES.search(body))

    def _has_fields(self, holder: Node) -> bool:
        bases = field(holder, "superclasses")
        own = (each for each in self.of_type("class_definition") if field(each, "name") in re.findall(r"\w+", bases))
        assignments = [node for each in (holder, *own) for node in walk(each) if node.type == "assignment"]
        declared = (each for each in assignments if field(each, "type") and not self.function_around(each))
        return bool(
            _VALUE_TYPES.search(re.sub(r"\[.*\]", "", bases))
            or any(field(each, "left").startswith("self.") for each in assignments)
            or any("ClassVar" not in field(each, "type") for each in declared)
        )

    def _parse(self) -> Node:
        return parse(self.source).root

    def _name(self, node: Node) -> str:
        if node.type == "assignment" and not self.function_around(node) and field(node, "left").isidentifier():
            return field(node, "left")
        return field(node, "name") if node.type in ("function_definition", "class_definition") else ""

    def _bindings(self) -> Iterator[Binding]:
        for node in self.nodes:
            if node.type in ("import_statement", "import_from_statement"):
                module = f"{field(node, 'module_name')}." if node.type == "import_from_statement" else ""
                for each in node.children_by_field_name("name"):
                    yield field(each, "alias") or text(each), node, None, module + (field(each, "name") or text(each))
            elif node.type in ("assignment", "for_statement", "for_in_clause", "named_expression"):
                left = node.child_by_field_name("left") or node.child_by_field_name("name")
                right = node.child_by_field_name("right") or node.child_by_field_name("value")
                place = node.parent if node.parent and node.type == "for_in_clause" else node
                if left and left.type not in ("attribute", "subscript"):
                    yield from ((text(name), place, right, "") for name in names_in(left))
            elif node.type in ("parameters", "lambda_parameters"):
                for each in parts(node):
                    yield from (
                        (text(name), node, each.child_by_field_name("value"), "") for name in names_in(each)[:1]
                    )
            elif node.type == "function_definition" and not _class_of(node):
                yield field(node, "name"), node, node, ""

    def spelled(self, node: Node | None, hops: int = MAX_HOPS) -> str:
        """Also undoes the usual ways to name something by a string, or a string by a keyword or its class."""
        spelled = super().spelled(node, hops)
        for pattern, plain in _PLAINER:
            spelled = pattern.sub(plain, spelled)
        return spelled

    def _is_variable(self, name: Node) -> bool:
        is_of_its_class = is_field(name, "attribute") and re.fullmatch(r"(self|cls)\.[A-Z_]+", text(name.parent))
        return super()._is_variable(name) or bool(is_of_its_class)


def _is_docstring(statement: Node) -> bool:
    return [each.type for each in parts(statement)] == ["string"] and statement.type == "expression_statement"


def _decorators(function: Node) -> str:
    return " ".join(text(each) for each in parts(function.parent) if each.type == "decorator")


def _class_of(node: Node) -> Node | None:
    holder = next((each for each in around(node) if each.type in ("class_definition", "function_definition")), None)
    return holder if holder and holder.type == "class_definition" else None


def _only_declares(holder: Node) -> bool:
    """Whether a class has several methods, and none that does anything but make an object."""
    methods = [each for each in walk(holder) if each.type == "function_definition"]
    bodies = [field(each, "body") for each in methods if field(each, "name") not in ("__init__", "__new__")]
    return len(bodies) > 1 and all("raise NotImplementedError" in each and "TODO" not in each for each in bodies)


def _is_for_elsewhere(statement: Node) -> bool:
    """Whether it is for another platform or version."""
    for node in around(statement):
        heads = (field(node, "condition"), *(text(each) for each in parts(node)[:1] if node.type == "except_clause"))
        if node.type.endswith(("if_statement", "_clause")) and _ELSEWHERE.search(" ".join(heads).replace(".", " . ")):
            return True
    return False


def _ends_a_dispatch(statement: Node) -> bool:
    """Whether it is what is left after two or more named cases."""
    block = statement.parent
    clause = block and block.parent
    if not block or not clause:
        return False
    if clause.type == "case_clause":
        return text(parts(clause)[0]) == "_" and len(parts(clause.parent)) > 2
    before = [clause.parent] if clause.type == "else_clause" else [each for each in parts(block) if each != statement]
    if any(each and each.type == "match_statement" for each in before):
        return True
    branches = [branch for each in before if each and each.type == "if_statement" for branch in (each, *parts(each))]
    return sum(bool(re.search(r"==|\b(is|in|isinstance)\b", field(each, "condition"))) for each in branches) > 1
