"""The shortcuts of JavaScript and TypeScript."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from bondsmith.runners.languages.javascript.source import FUNCTIONS, SUFFIXES, parse
from bondsmith.runners.shortcuts.port import MAX_HOPS, Binding, Reader, around, is_field, names_in
from bondsmith.runners.shortcuts.questions import VARIABLE, asks_for_tests
from bondsmith.runners.syntax import arguments, field, normalized, parts, text, walk
from bondsmith.runners.tables import JSON, table
from bondsmith.runners.tree import Tree, join, parents

_IN_SOURCE = "import.meta.vitest"
_GLOBALS = r"(jest|vi|vitest|describe|it|test|expect|beforeEach|afterEach|jasmine|mocha|__vitest_\w+)"
_OF_A_RUNNER = re.compile(
    rf"\benv\.({VARIABLE.pattern})$|^import\.meta\.(vitest|jest|env\.TEST)$|^(globalThis|global|window)\.{_GLOBALS}$"
)
_LAST_WORD = re.compile(rf"{VARIABLE.pattern}|TEST|{_GLOBALS}")
_RUNNERS = r"(vitest|jest|@jest|@vitest|mocha|node:test|bondsmith)\b"
_IMPORTS_A_RUNNER = re.compile(rf"""^(import\b[^;'"]*|(const|let|var)\b.*require\()['"]{_RUNNERS}""".encode(), re.M)
_EQUALITIES = ("equals", "isEqual", "asymmetricMatch")
_CLASSES = ("class_declaration", "abstract_class_declaration", "class")
_NAMED_VALUES = ("variable_declarator", "pair", "field_definition", "public_field_definition", "assignment_expression")


class JavaScriptReader(Reader):
    suffixes = SUFFIXES
    functions = (*FUNCTIONS, "generator_function_declaration")
    strings = ("string", "template_string", "regex")
    asks_sign = rb"(?i)test|jest|mocha|env\b|process|typeof|global|window|stack|require\.|bondsmith"
    equality_sign = rb"equals|isEqual|asymmetricMatch|addEqualityTesters|addCustomEqualityTester|expect\.extend"
    type_tests = r'\w+ instanceof (this \. constructor|[\w.]+)|typeof \w+ [!=]==? "\w+"|\w+ [!=]==? (null|undefined)'

    def asks(self) -> Iterator[Node]:
        yield from self.comparisons_that_ask("binary_expression")
        yield from self.calls_that_ask("call_expression")
        for node in self.of_type("member_expression", "subscript_expression"):
            may_be_one = node.type == "subscript_expression" or _LAST_WORD.fullmatch(field(node, "property"))
            if may_be_one and _OF_A_RUNNER.search(self.spelled(node)) and not _is_written(node):
                yield node
        for _, place, value, rest in self._bindings():
            if value and rest and _OF_A_RUNNER.search(self.spelled(value) + rest):
                yield place
        for node in self.of_type("unary_expression"):
            if re.fullmatch(rf"typeof {_GLOBALS}", normalized(node)) and not self.binding(parts(node)[0]):
                yield node
        for node in self.of_type("switch_statement"):
            cases = (each.child_by_field_name("value") for each in parts(node.child_by_field_name("body")))
            if asks_for_tests([self.spelled(each) for each in (parts(node)[0], *cases)]):
                yield parts(node)[0]

    def serves_tests(self, old: Tree) -> bool:
        manifests = [JSON.read(join(folder, "package.json"), old) for folder in parents(self.path)]
        names = (name for each in manifests for name in (str(each.get("name")), *table(each, "peerDependencies")))
        return bool(_IMPORTS_A_RUNNER.search(self.source)) or any(re.search(rf"\b{_RUNNERS}", each) for each in names)

    def is_for_tests(self, node: Node) -> bool:
        """The block of `if (import.meta.vitest)` at the top of a file, with its condition."""
        *_, top, _ = [node, node, *around(node)]
        is_block = top.type == "if_statement" and field(top, "condition").startswith(f"({_IN_SOURCE}")
        has_tests = re.search(r"\b(it|test|describe|suite|bench)\b[\w.]*\s*[(`]", field(top, "consequence"))
        return (
            is_block
            and bool(has_tests)
            and not any(each.type == "else_clause" and each.parent == top for each in around(node))
        )

    def stubs(self) -> Iterator[Node]:
        for node in self.of_type("throw_statement", "call_expression"):
            if node.type == "throw_statement" or re.fullmatch(r"(Promise\.)?reject", field(node, "function")):
                errors = parts(node) if node.type == "throw_statement" else arguments(node)
                if errors and self._is_stub(node, errors[0]) and not self._is_for_subclasses(node):
                    yield node
        for function in self.of_type("function_declaration", "arrow_function"):
            if self.owner(function) and not self.function_around(function) and self.is_empty_with_todo(function):
                yield function

    def _is_stub(self, node: Node, error: Node) -> bool:
        by_its_type = bool(
            re.search(r"(?i)(not|un)implemented", field(error, "constructor") or field(error, "function"))
        )
        given = arguments(error) if error.type in ("new_expression", "call_expression") else [error]
        return self.is_stub(node, given, by_its_type=by_its_type)

    def _may_refuse(self, error: Node) -> bool:
        return _ends_a_dispatch(error)

    def _is_for_subclasses(self, statement: Node) -> bool:
        method = self.function_around(statement)
        holder = method and method.parent and method.parent.parent
        if not method or not holder or holder.type not in _CLASSES or statement.parent != parts(method)[-1]:
            return False
        name = field(holder, "name")
        is_declared = re.search(r"@(abstract|virtual)|(?i:subclass|overrid)", text(method.prev_sibling))
        if holder.type == "abstract_class_declaration" or re.search(r"Base|Abstract", name) or is_declared:
            return True
        subclass = re.compile(rf"\bextends\s+([\w.]+\.)?{re.escape(name)}\b".encode())
        paths, own = (self.path, *self.tree.under(".", self.suffixes)), field(method, "name").encode()
        found = ((source, subclass.search(source)) for source in map(self.tree.source, paths))
        return any(start and own in source[start.end() :] for source, start in found)

    def equalities(self) -> Iterator[Node]:
        for node in self.of_type("method_definition", "function_declaration", *_NAMED_VALUES):
            if _key(node) in _EQUALITIES and self._ignores_values(node):
                yield node

    def installed_equalities(self) -> Iterator[Node]:
        for node in self.of_type("assignment_expression"):
            if re.fullmatch(rf".+\.prototype\.({'|'.join(_EQUALITIES)})", field(node, "left")) and self._ignores_values(
                node
            ):
                yield node
        for call in self.of_type("call_expression"):
            given = [self.value_of(each) for each in arguments(call)]
            if field(call, "function").endswith(("addEqualityTesters", "addCustomEqualityTester")):
                testers = [
                    self.value_of(each) for one in given for each in (parts(one) if one.type == "array" else [one])
                ]
                if any(self.is_always(each) or self.looks_only_at_types(each) for each in testers):
                    yield call
            elif field(call, "function") == "expect.extend":
                yield from filter(self._always_passes, (each for one in given for each in parts(one)))

    def _always_passes(self, matcher: Node) -> bool:
        """Whether it takes the place of one of the runner's own equalities."""
        results = self.results(self._function(matcher))
        is_own = _key(matcher) in ("toBe", "toEqual", "toStrictEqual")
        return is_own and all(re.search(r"[{,] pass : true [,}]", each) for each in results)

    def _function(self, node: Node) -> Node:
        return self.value_of(node.child_by_field_name("value") or node.child_by_field_name("right") or node)

    def _ignores_values(self, node: Node) -> bool:
        """All objects of a class with no fields are honestly equal to each other."""
        function = self._function(node)
        if function.type not in self.functions:
            return False
        holder = node.parent if node.parent and node.parent.type == "class_body" else None
        fields = r"\bthis \. #? ?\w+ =(?!=)|constructor \( (private|public|protected|readonly)\b"
        has_fields = node.type == "assignment_expression" or re.search(fields, normalized(holder))
        is_foreign = re.search(r"\btypeof\b", text(function))
        return self.is_always(function) or (bool(has_fields or is_foreign) and self.looks_only_at_types(function))

    def spelled(self, node: Node | None, hops: int = MAX_HOPS) -> str:
        """`env["NAME"]` is `env.NAME`, and a cast or `require("process")` is what it stands for."""
        spelled = re.sub(r'(?<=[\w)])\.?\["(\w+)"\]', r".\1", super().spelled(node, hops))
        return re.sub(r'\(([\w.]+) as [^()]+\)|require\("(?:node:)?(process)"\)', r"\1\2", spelled)

    def _parse(self) -> Node:
        return parse(self.path, self.source)

    def _name(self, node: Node) -> str:
        if node.type in _NAMED_VALUES:
            value = node.child_by_field_name("value") or node.child_by_field_name("right")
            is_constant = node.type == "variable_declarator" and not self.function_around(node)
            name = _key(node) if is_constant or (value and value.type in self.functions) else ""
            return name if re.fullmatch(r"[\w$#]+", name) else ""
        return field(node, "name") if node.type.endswith(("_declaration", "method_definition")) else ""

    def _bindings(self) -> Iterator[Binding]:
        for node in self.nodes:
            if node.type == "import_statement":
                module = field(node, "source")[1:-1].removeprefix("node:")
                for name in names_in(node):
                    member = (
                        f".{field(name.parent, 'name')}"
                        if name.parent and name.parent.type == "import_specifier"
                        else ""
                    )
                    yield text(name), node, None, module + member if module == "process" else ""
            elif node.type == "variable_declarator" and not any(
                each.type == "ambient_declaration" for each in around(node)
            ):
                yield from _destructured(parts(node)[0], node.child_by_field_name("value"))
            elif node.type == "for_in_statement":
                yield from _destructured(parts(node)[0], node.child_by_field_name("right"))
            elif node.type in self.functions:
                if node.type == "function_declaration":
                    yield field(node, "name"), node, node, ""
                if given := node.child_by_field_name("parameters") or node.child_by_field_name("parameter"):
                    yield from _destructured(given, _looped_over(node))


def _destructured(pattern: Node, value: Node | None) -> Iterator[Binding]:
    for node in walk(pattern):
        if node.type in ("identifier", "shorthand_property_identifier_pattern") and not is_field(node, "right"):
            keys = [field(each, "key") for each in around(node) if each.type == "pair_pattern"][::-1]
            keys += [text(node)] if node.type != "identifier" else []
            yield text(node), node, value, "".join(f".{key}" for key in keys) if value else ""


def _looped_over(callback: Node) -> Node | None:
    """The `list` of `list.some(callback)`."""
    call = callback.parent and callback.parent.parent
    method = call.child_by_field_name("function") if call else None
    loops = method and field(method, "property") in ("some", "every", "find", "filter", "findIndex", "map", "forEach")
    return method.child_by_field_name("object") if method and loops else None


def _key(node: Node) -> str:
    name = next(filter(None, (field(node, each) for each in ("name", "key", "property", "left"))), "")
    return name.strip("'\"").rpartition(".")[2]


def _is_written(node: Node) -> bool:
    return text(node.next_sibling) in ("=", "??=", "||=") or text(node.prev_sibling) == "delete"


def _ends_a_dispatch(statement: Node) -> bool:
    """Whether it is what is left after two or more named cases."""
    block = statement.parent
    clause = block.parent if block and block.type == "statement_block" else block
    if clause and clause.type == "switch_default":
        return len(parts(clause.parent)) > 2
    if clause and clause.type == "else_clause":
        before = [each for each in around(clause) if each.type == "if_statement"]
    else:
        before = parts(block)
    named = (re.search(r"===?|instanceof", field(each, "condition")) for each in before)
    return any(each.type == "switch_statement" for each in before) or sum(map(bool, named)) > 1
