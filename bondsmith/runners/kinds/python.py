"""Reads Python into an Outline."""

import re
import sys
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from bondsmith.facts.kinds import Harmless
from bondsmith.runners.kinds import setup_script
from bondsmith.runners.kinds.outline import (
    TOP_LEVEL,
    Import,
    Name,
    Outline,
    Place,
    Reader,
    SideEffect,
    Text,
    Unreadable,
)
from bondsmith.runners.kinds.python_types import TYPING, Annotations, spelled
from bondsmith.runners.kinds.versions import is_own_version
from bondsmith.runners.languages.python.imports import Importer, aliases, inside
from bondsmith.runners.languages.python.syntax import find, hides_code_in_its_encoding, parse, string, unescaped
from bondsmith.runners.syntax import arguments, field, is_comment, parts, text
from bondsmith.runners.tree import Tree, folder_of, join

WILDCARD = "import *"  # the word that keeps the place of one among the statements
_ACTS_WHEN_IMPORTED = ("readline", "rlcompleter", "antigravity", "this", "site")
_ABOUT = re.compile(r"__(author|authors|(author_)?email|copyright|credits|licen[cs]e|maintainer|url|date|status)__")
_ENCODING = re.compile(rb"(?:.*\n)??[ \t\f]*#.*?coding[:=][ \t]*(?!(?i:utf-?8|ascii)\b)([-\w.]+)")
_DOCSTRING_READERS = re.compile(rb"(\w*)\.?\b__doc__\b(?!\s*=[^=])|getdoc\((\w+)")
_SHOWS_ITS_DOCSTRING = re.compile(r"tool|prompt")  # a decorator, without its arguments
_ORDERLESS_DECORATORS = re.compile(r"@(\w+\.)*(property|[gs]etter|deleter|\w*method|cached_property|overload|override)")


class PythonReader(Reader):
    suffixes = (".py",)

    def __init__(self, path: str, tree: Tree) -> None:
        super().__init__(path, tree)
        self._annotations_act = False  # in the function or class that is being read
        self._only_fields = False  # and all that they do there is to make fields
        self._main_has_run = False

    def parse(self) -> Node:
        if hides_code_in_its_encoding(self.source) or not _is_text(self.source):
            raise Unreadable
        return parse(self.source).root

    @staticmethod
    def locate(module: str, importer: str, tree: Tree) -> str | None:
        found = Importer(importer, tree).find(module)
        return found[1] if found else None

    @staticmethod
    def submodule(path: str, name: str, tree: Tree) -> str | None:
        files = (join(folder_of(path), each) for each in (f"{name}/__init__.py", f"{name}.py"))
        return next((each for each in files if each in tree), None) if path.endswith("__init__.py") else None

    @staticmethod
    def foreign(module: str, names: tuple[str, ...]) -> tuple[str, ...]:
        return (re.sub(r"^(typing_extensions|collections\.abc)\b", "typing", ".".join((module, *names))),)

    @staticmethod
    def is_public(name: str, outline: Outline) -> bool:
        return not name.startswith("_") and (name in outline.code or name in outline.imports)

    @cached_property
    def _types(self) -> Annotations:
        return Annotations(self.path, self.tree)

    @cached_property
    def _is_setup_script(self) -> bool:
        return setup_script.is_one(self.path, self.tree)

    def read_root(self, root: Node) -> None:
        with self.defining(TOP_LEVEL, in_order=False):
            self.say(*(text.decode(errors="replace").strip() for text in re.findall(rb"\A#!.*", self.source)))
            self.say(*(found[1].decode() for found in [_ENCODING.match(self.source)] if found))
        for node in self._statements(root, ""):
            if self._is_setup_script and setup_script.is_metadata(node, root):
                self.set_aside(Harmless.MANIFESTS, node)
            elif node.type in ("import_statement", "import_from_statement"):
                self._bind(node)
            elif imports := _typing_imports(node):
                for each in imports:
                    self._bind(each)
            else:
                self._top_level(node)

    def _top_level(self, node: Node) -> None:
        inner = node.child_by_field_name("definition") or node
        if inner.type.endswith("_definition"):
            name = field(inner, "name")
            in_order = inner.type == "class_definition" or inner is not node or name in self.outline.definitions
            with self.defining(name, in_order=in_order, is_type=self._types.is_type(node)):
                self.say(*(["too late for main"] if self._main_has_run else []))
                self._definition_of(node, name)
        elif (assigned := _assignment(node)) and (name := field(assigned, "left")).isidentifier():
            value = assigned.child_by_field_name("right")
            if is_own_version(name, text(value), self.path, self.tree):
                self.set_aside(Harmless.VERSION, node)
                with self.defining(name, in_order=False):
                    self.say(Harmless.VERSION)
            elif value and _ABOUT.fullmatch(name) and string(value) is not None:
                self.set_aside(Harmless.PROSE, node)
            else:
                self._constant(name, assigned, value)
        else:
            with self.defining(TOP_LEVEL):
                self.read(node)
            self.effects += node.type == "expression_statement" or bool(find(node, "(expression_statement (call) @x)"))
            self._main_has_run |= bool(re.fullmatch(r"__name__ *== *.__main__.", field(node, "condition")))

    def _constant(self, name: str, assigned: Node, value: Node | None) -> None:
        if is_type := self._types.is_type(assigned):
            self.set_aside(Harmless.TYPES, assigned)
        with self.defining(name, in_order=not is_type, is_type=is_type):
            if name == "__all__" and value and value.type in ("list", "tuple") and all(map(string, parts(value))):
                self.say(*(Name((each,)) for each in sorted(string(each) or "" for each in parts(value))))
            elif is_type and value:
                self.say(*spelled(value, self._types))
            else:
                self.read(assigned)

    def _bind(self, node: Node) -> None:
        is_package, is_marked = self.path.endswith("__init__.py"), bool(re.search(r"noqa|unused", self._line(node)))
        for name, imported in self._imported(node):
            if name == "*":
                self.outline.wildcards.append(imported)
                with self.defining(TOP_LEVEL):
                    self.say(WILDCARD)
                continue
            if name in self.outline.definitions:  # it takes the place of the file's own
                with self.defining(name):
                    self.say(imported)
            if (name, name) in aliases(node):  # `import a as a` is how a module passes a name on
                self.outline.exports[name] = imported
            top = imported.module.partition(".")[0]
            if top in (*sys.stdlib_module_names, *TYPING) and top not in _ACTS_WHEN_IMPORTED:
                self.outline.imports[name] = Import(imported.module, imported.parts)
                continue
            is_module = not imported.parts or self._is_own(_inside(imported))
            effect: SideEffect = "likely" if is_marked or is_module else "unlikely"
            self.outline.imports[name] = Import(imported.module, imported.parts, effect, self.effects)
            if is_package and imported.parts:
                self.outline.exports[name] = imported

    def _imported(self, statement: Node) -> Iterator[tuple[str, Import]]:
        """Yields each name that an import binds. `import a.b` gives both `a` and `a.b`."""
        package = "".join(field(statement, "module_name").split())
        for name, alias in aliases(statement):
            if package:
                imported = Import(package, () if name == "*" else (name,))
                is_only_a_folder = self._is_own(_inside(imported)) and not self._is_own(package)
                yield alias or name, Import(_inside(imported)) if is_only_a_folder else imported
            elif alias:
                yield alias, Import(name)
            else:
                yield from ((each, Import(each)) for each in dict.fromkeys([name.partition(".")[0], name]))

    def _is_own(self, module: str) -> bool:
        return self.locate(module, self.path, self.tree) is not None

    def _line(self, node: Node) -> str:
        end = self.source.find(b"\n", node.end_byte)
        return self.source[node.start_byte : end if end >= 0 else None].decode(errors="replace")

    def _statements(self, block: Node, owner: str | None) -> Iterator[Node]:
        """Yields a block's statements that do something. `owner` is whose docstring it may start with."""
        statements = parts(block)
        starts = (each for each in statements if not self._before(each).strip())
        if len({self._before(each) for each in starts}) > 1:  # the grammar accepts what Python does not
            raise Unreadable
        self.read(*filter(is_comment, block.children))
        for node in statements:
            only = parts(node)[0] if node.type == "expression_statement" and len(parts(node)) == 1 else node
            if string(only) is not None and not (node == statements[0] and self._is_read(owner, block)):
                self.set_aside(Harmless.DOCSTRINGS, node)
            elif node.type == "future_import_statement":
                self.set_aside(Harmless.TYPES if "annotations" in text(node) else Harmless.IMPORTS, node)
            elif self._types.is_for_checkers(node):
                self.set_aside(Harmless.TYPES, node.child_by_field_name("consequence") or node)
                if otherwise := node.child_by_field_name("alternative"):
                    yield from self._statements(parts(otherwise)[-1], None)
            elif only.type not in ("pass_statement", "ellipsis"):
                yield node

    def _before(self, node: Node) -> bytes:
        return self.source[self.source.rfind(b"\n", 0, node.start_byte) + 1 : node.start_byte].lstrip(b"\xef\xbb\xbf\f")

    def _is_read(self, owner: str | None, block: Node) -> bool:
        """Whether the program reads this docstring: as its usage, as a rule of a grammar, or as a model's prompt."""
        if owner is None:
            return False
        if owner in self._documented or (owner.startswith(("p_", "t_")) and re.search(rb"\b(ply|yacc)\b", self.source)):
            return True
        if block.parent and block.parent.type == "class_definition":
            return not {"self", "cls"}.isdisjoint(_documented(block.text or b""))
        around = block.parent.parent if block.parent else None
        decorators = (each for each in parts(around) if each.type == "decorator")
        return any(_SHOWS_ITS_DOCSTRING.search(text(each).partition("(")[0]) for each in decorators)

    @cached_property
    def _documented(self) -> set[str]:
        return _documented(self.source)

    def on_block(self, node: Node) -> None:
        self.group("block", self._statements(node, None))

    def _definition_of(self, node: Node, full_name: str = "") -> None:
        """Reads a function or a class. With a `full_name`, each method of a class is a member."""
        inner = node.child_by_field_name("definition") or node
        decorators = [each for each in parts(node) if each.type == "decorator"]
        for each in decorators:
            self.set_aside(Harmless.TYPES, each) if self._types.is_marker(each) else self.read(each)
        if self._types.is_type(node):
            self.set_aside(Harmless.TYPES, node)
        around = self._annotations_act, self._only_fields
        self._annotations_act = self._types.act_in(inner, decorators)
        self._only_fields = self._annotations_act and self._types.only_make_fields(inner, decorators)
        self.say(f"<{inner.children[0].type}", field(inner, "name"))
        self.read(*filter(is_comment, inner.children), inner.child_by_field_name("parameters"))
        for annotation in filter(None, map(inner.child_by_field_name, ("type_parameters", "return_type"))):
            self._annotation(annotation)
        for base in parts(inner.child_by_field_name("superclasses")):
            self._base(base)
        self._annotations_act &= inner.type == "class_definition"
        self.say(":")
        for statement in self._statements(inner.child_by_field_name("body") or inner, field(inner, "name")):
            self._in_body(statement, full_name if inner.type == "class_definition" else "")
        self.say(">")
        self._annotations_act, self._only_fields = around

    on_function_definition = on_class_definition = on_decorated_definition = _definition_of

    def _in_body(self, node: Node, owner: str) -> None:
        inner = node.child_by_field_name("definition") or node
        if not (owner and inner.type.endswith("_definition")):
            self.read(node)
            return
        name = f"{owner}.{field(inner, 'name')}"
        if not all(_ORDERLESS_DECORATORS.fullmatch(text(each)) for each in parts(node) if each.type == "decorator"):
            self.say(name)
        with self.member(name):
            self._definition_of(node, name)

    def _base(self, node: Node) -> None:
        if node.type == "subscript" and not self._annotations_act:
            self.set_aside(Harmless.TYPES, node)
            if self._types.typing_name(parts(node)[0]) != "Generic":
                self.read(parts(node)[0])
        elif text(node) != "object":
            self.read(node)

    def _annotation(self, node: Node) -> None:
        if self._only_fields:
            self.set_aside(Harmless.TYPES, node)
            self.say(":", *re.findall(r"ClassVar|InitVar|KW_ONLY", text(node)))
        elif self._annotations_act:
            self.outline.aside[Harmless.TYPES].append("".join(text(node).split()))
            self.say(":", *spelled(node, self._types))
        else:
            self.set_aside(Harmless.TYPES, node)

    def _parameter(self, node: Node) -> None:
        self.say("<parameter", "".join(text(parts(node)[0]).split()))
        if annotation := node.child_by_field_name("type"):
            self._annotation(annotation)
        self.read(node.child_by_field_name("value"))
        self.say(">")

    def on_parameters(self, node: Node) -> None:
        for each in node.named_children:
            if each.type.endswith("_parameter"):
                self._parameter(each)
            elif is_comment(each):
                self.read(each)
            else:
                self.say("<parameter", "".join(text(each).split()), ">")

    def on_expression_statement(self, node: Node) -> None:
        self.plain(node) if any(each.type == "," for each in node.children) else self.unwrap(node)

    def on_assignment(self, node: Node) -> None:
        annotation, value = node.child_by_field_name("type"), node.child_by_field_name("right")
        if annotation:
            self._annotation(annotation)
        if value or self._annotations_act:
            self.group("assignment", (node.child_by_field_name("left"), value))

    def on_import_statement(self, node: Node) -> None:
        for name, imported in sorted(self._imported(node), key=lambda each: each[0]):
            self.say("import", name, imported)

    on_import_from_statement = on_import_statement
    on_parenthesized_expression = Reader.unwrap

    def _tuple(self, node: Node) -> None:
        is_bracketed = len(parts(node)) == 1 and not any(each.type == "," for each in node.children)
        self.unwrap(node) if is_bracketed else self.group("tuple", node.children)

    on_tuple = on_expression_list = on_pattern_list = on_tuple_pattern = _tuple

    def on_subscript(self, node: Node) -> None:
        value, *indices = parts(node)
        self.group("subscript", [value])
        self.group("tuple", indices) if any(each.type == "," for each in node.children) else self.read(*indices)
        self.say("]")

    def on_case_clause(self, node: Node) -> None:
        self.plain(node)
        self.say(*(["tuple"] if any(each.type == "," for each in node.children) else []))

    def on_identifier(self, node: Node) -> None:
        self.say(Name((name := text(node),)))
        if name == "__file__" or name in self._globals:
            self.say(Place(folder_of(self.path) if name == "__file__" else self.path))

    @cached_property
    def _globals(self) -> set[str]:
        """The names that functions rebind. An import of one would keep its first value."""
        return set(map(text, find(self.parse(), "(global_statement (identifier) @x)")))

    def on_attribute(self, node: Node) -> None:
        self.select(parts(node)[0], field(node, "attribute"))

    def on_keyword_argument(self, node: Node) -> None:
        if self._is_setup_script and setup_script.is_metadata_argument(node):
            self.set_aside(Harmless.MANIFESTS, node)
        else:
            self.group(f"keyword {field(node, 'name')}", parts(node)[1:])

    def on_call(self, node: Node) -> None:
        given = arguments(node)
        if len(given) == 2 and self._types.typing_name(parts(node)[0]) == "cast" and "=" not in text(given[0]):
            self.set_aside(Harmless.TYPES, given[0])
            self.read(given[1])
        else:
            self.plain(node)

    def on_string(self, node: Node) -> None:
        if (value := string(node)) is not None:
            self.say(Text(value))
            return
        said = ""
        for piece in parts(node) if node.type == "concatenated_string" else [node]:
            prefix = text(piece.children[0]).lower()
            self.say(*(each for each in "bt" if each in prefix))
            for each in piece.children[1:-1]:
                if each.type == "string_content":
                    said += _content(text(each), prefix)
                else:
                    self.say(Text(said))
                    self.say(text(each)) if any(inner.type == "=" for inner in each.children) else self.read(each)
                    said = ""
        self.say(Text(said))

    on_concatenated_string = on_string

    def on_format_specifier(self, node: Node) -> None:
        self.say(text(node))
        self.unwrap(node)

    def on_integer(self, node: Node) -> None:
        self.say(text(node).lower().replace("_", ""))

    def on_float(self, node: Node) -> None:
        number = text(node).lower()
        self.say(number if number.endswith(("j", "l")) else repr(float(number)))


def _documented(source: bytes) -> set[str]:
    """Returns the names whose docstrings are read. The module's own is the empty name."""
    return {(first or second).decode() for first, second in _DOCSTRING_READERS.findall(source)}


def _typing_imports(statement: Node) -> list[Node]:
    """Returns the imports in an `if` or a `try` that only chooses between `typing` and `typing_extensions`."""
    if statement.type != "try_statement" and not field(statement, "condition").startswith("sys.version_info"):
        return []
    inner = [each for block in find(statement, "(block) @x") for each in parts(block)]
    return inner if inner[1:] and all(field(each, "module_name") in TYPING for each in inner) else []


def _is_text(source: bytes) -> bool:
    """Whether it is UTF-8. Two other bytes would be read as the same character."""
    return source.decode(errors="replace").encode() == source


def _content(body: str, prefix: str) -> str:
    """Returns the value of what is between the quotes and the fields of a string that has a prefix."""
    body = body.replace("\r\n", "\n")
    if "b" in prefix:  # its escapes are not those of text
        return body.replace("\\", "\\\\") if "r" in prefix else body
    if "f" in prefix or "t" in prefix:
        body = body.replace("{{", "{").replace("}}", "}")
    return body if "r" in prefix else unescaped(body)


def _assignment(statement: Node) -> Node | None:
    inner = parts(statement) if statement.type == "expression_statement" else [statement]
    return inner[0] if len(inner) == 1 and inner[0].type in ("assignment", "type_alias_statement") else None


def _inside(imported: Import) -> str:
    return inside(imported.module, ".".join(imported.parts))
