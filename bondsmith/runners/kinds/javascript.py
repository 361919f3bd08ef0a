"""Reads JavaScript and TypeScript into an Outline."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from tree_sitter import Node

from bondsmith.facts.kinds import Harmless
from bondsmith.runners.kinds.outline import TOP_LEVEL, Import, Name, Place, Reader, SideEffect, Text
from bondsmith.runners.kinds.versions import is_own_version
from bondsmith.runners.languages.javascript.source import SUFFIXES, parse, pieces, resolve
from bondsmith.runners.syntax import arguments, field, is_comment, parts, text, walk
from bondsmith.runners.tree import Tree, folder_of

_DIRECTIVE = re.compile(r"@jsx\w*\s|\bwebpack[A-Z]\w+:|@vite-ignore|@ngInject|[#@]__[A-Z_]+__|<amd-|^//\s*#(end)?if")
_DECLARATIONS = ("interface_declaration", "type_alias_declaration", "ambient_declaration", "function_signature")
_SIGNATURES = ("method_signature", "abstract_method_signature", "index_signature", "implements_clause")
_ANNOTATIONS = (
    "type_annotation",
    "type_predicate_annotation",
    "asserts_annotation",
    "type_parameters",
    "type_arguments",
)
_MODIFIERS = ("accessibility_modifier", "override_modifier", "readonly", "abstract", "?", "!")
_CASTS = ("as_expression", "satisfies_expression", "non_null_expression", "type_assertion")
_HOLD_A_STATEMENT = ("if_statement", "else_clause", "for_statement", "for_in_statement", "while_statement")
_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration", "generator_function_declaration")
_CHAINS = ("member_expression", "call_expression", "subscript_expression")
_REBIND = ("assignment_expression", "augmented_assignment_expression", "update_expression")
_OWN_PLACE = ("__dirname", "__filename", "import.meta")


class JavaScriptReader(Reader):
    suffixes = SUFFIXES
    must_export = True

    def parse(self) -> Node:
        """Most of Flow's annotations are TypeScript's too."""
        return parse(".tsx" if b"@flow" in self.source else self.path, self.source)

    @staticmethod
    def locate(module: str, importer: str, tree: Tree) -> str | None:
        return resolve(module, importer, tree)

    @staticmethod
    def foreign(module: str, names: tuple[str, ...]) -> tuple[str, ...]:
        return module.removeprefix("node:"), *names

    def is_directive(self, comment: str) -> bool:
        return bool(_DIRECTIVE.search(comment))

    @cached_property
    def _has_decorators(self) -> bool:
        """The compiler can hand types to decorators, which inject and validate by them."""
        return b"@" in self.source and any(node.type == "decorator" for node in walk(self.parse()))

    def read(self, *nodes: Node | None) -> None:
        for node in filter(None, nodes):
            if node.type in (*_DECLARATIONS, *_SIGNATURES) or (node.type in _ANNOTATIONS and not self._has_decorators):
                self.set_aside(Harmless.TYPES, node)
            elif node.type in _CASTS:
                value = parts(node)[-1 if node.type == "type_assertion" else 0]
                self.outline.aside[Harmless.TYPES].append(node.type)
                for each in (each for each in parts(node) if each != value):
                    self.set_aside(Harmless.TYPES, each)
                self.read(value)
            else:
                super().read(node)

    def read_root(self, root: Node) -> None:
        last = parts(root)[-1:]
        # `module.exports` may stand anywhere if it lists only these, which exist before the first line runs.
        hoisted = {Name((field(each, "name"),)) for each in parts(root) if each.type == "function_declaration"}
        for node in root.named_children:
            if node.type in ("import_statement", "export_statement") and _has(node, "type"):
                self.set_aside(Harmless.TYPES, node)
            elif node.type == "import_statement" and parts(node)[0].type == "import_clause":
                self._bind(node)
            elif node.type == "export_statement":
                self._export(node)
            elif required := _required(node):
                self._require(required)
            elif (exported := _exported(node, root)) and (node in last or hoisted.issuperset(exported.values())):
                self.outline.module_system = "CommonJS"
                self.outline.exports.update(exported)
            else:
                self._top_level(node)

    def _require(self, required: Mapping[str, Import]) -> None:
        """Unlike `import`, `require` runs after all that comes before it."""
        self.outline.module_system = self.outline.module_system or "CommonJS"
        for name, each in required.items():
            effect: SideEffect = "unlikely" if each.parts else "likely"
            self.outline.imports[name] = Import(each.module, each.parts, effect, len(self.outline.order))

    def _top_level(self, node: Node, name: str = "") -> list[str]:
        """Reads a statement, and returns the names that it declares."""
        declarators = [each for each in parts(node) if each.type == "variable_declarator"]
        named = declarators[0] if len(declarators) == 1 else node
        value = named.child_by_field_name("value") if declarators else node
        if re.fullmatch(r"[\w$]+", field(named, "name")):
            name = field(named, "name")
        if declarators and is_own_version(name, text(value), self.path, self.tree):
            self.set_aside(Harmless.VERSION, node)
            return [name]
        with self.defining(name or _assigned_function(node), in_order=not (value and value.type in _FUNCTIONS)):
            if self.outline.imports and re.match("['\"]use ", text(node)):
                self.say("too late for a directive")
            self._class(node, name) if node.type.endswith("class_declaration") else self.read(node)
        self.effects += node.type == "import_statement"
        return [field(each, "name") for each in declarators] or [name]

    def _bind(self, node: Node) -> None:
        module, self.outline.module_system = field(node, "source")[1:-1], "ES modules"
        for name, inside, specifier in _specified(parts(node)[0]):
            if _has(specifier, "type"):
                self.set_aside(Harmless.TYPES, specifier)
            else:
                self.outline.imports[name] = Import(module, inside, "unlikely", self.effects)
        with self.defining(TOP_LEVEL, in_order=False):
            self.read(*(each for each in parts(node) if each.type == "import_attribute"))

    def _export(self, node: Node) -> None:
        module, exports = field(node, "source")[1:-1], self.outline.exports
        self.outline.module_system = "ES modules"
        declared, is_default = node.child_by_field_name("declaration"), _has(node, "default")
        if (inner := declared or node.child_by_field_name("value")) and not _has(node, "decorator"):
            names = self._top_level(inner, "default" if is_default else "")
            if inner.type not in _DECLARATIONS:
                exports.update(("default" if is_default else name, Name((name,))) for name in names)
        elif clause := next((each for each in parts(node) if each.type in ("export_clause", "namespace_export")), None):
            for name, inside, specifier in _specified(clause):
                if _has(specifier, "type"):
                    self.set_aside(Harmless.TYPES, specifier)
                else:
                    exports[name] = Import(module, inside) if module else Name(inside)
        elif module:
            self.outline.wildcards.append(Import(module))
            exports[f"* from {module}"] = Import(module)
        else:
            self._top_level(node, field(declared, "name") if declared else "")

    def _class(self, node: Node, name: str = "") -> None:
        self.say("<class")
        self.read(*(each for each in node.children[:-1] if each.type not in ("abstract", "class")))
        for each in node.children[-1].named_children:
            if name and each.type == "method_definition" and not self._has_decorators:
                with self.member(f"{name}.{field(each, 'name')}"):
                    self.read(each)
            else:
                self.read(each)
        self.say(">")

    on_class = on_class_declaration = on_abstract_class_declaration = _class
    on_class_heritage = on_extends_clause = Reader.unwrap

    def _member(self, node: Node) -> None:
        if _has(node, "declare") or _has(node, "abstract"):
            self.set_aside(Harmless.TYPES, node)
        else:
            self.group("method" if node.type == "method_definition" else "field", self._without_modifiers(node))

    on_method_definition = on_public_field_definition = on_field_definition = on_variable_declarator = _member

    def _without_modifiers(self, node: Node) -> Iterator[Node]:
        for each in node.children:
            if each.type in _MODIFIERS:
                self.set_aside(Harmless.TYPES, each)
            else:
                yield each

    def on_required_parameter(self, node: Node) -> None:
        if field(node, "pattern") == "this":
            self.set_aside(Harmless.TYPES, node)
            return
        if any(each.type in _MODIFIERS[:3] for each in node.children):
            self.say("property")
        inner = self._without_modifiers(node)
        self.group("assignment_pattern", inner) if node.child_by_field_name("value") else self.read(*inner)

    on_optional_parameter = on_required_parameter

    def on_arrow_function(self, node: Node) -> None:
        self.say("<arrow")
        for each in node.children:
            self.unwrap(each) if each.type == "formal_parameters" else self.read(each)
        self.say(">")

    def on_parenthesized_expression(self, node: Node) -> None:
        """Brackets end an optional chain: `(a?.b).c` throws where `a?.b.c` does not."""
        is_link = node.parent is not None and node.parent.type in _CHAINS and parts(node)[0].type in _CHAINS
        self.plain(node) if is_link and "?." in text(node) else self.unwrap(node)

    def on_statement_block(self, node: Node) -> None:
        inner, around = parts(node), node.parent.type if node.parent else ""
        is_one = len(inner) == 1 and around in _HOLD_A_STATEMENT and not inner[0].type.endswith("declaration")
        self.unwrap(node) if is_one else self.plain(node)

    def on_empty_statement(self, node: Node) -> None:
        if node.parent and node.parent.type in _HOLD_A_STATEMENT:
            self.say(";")

    def on_array(self, node: Node) -> None:
        """Two commas in a row leave a hole."""
        self.say("<array")
        earlier = ""
        for each in node.children:
            self.say(",") if each.type == "," and earlier in ("[", ",") else self.read(each)
            earlier = earlier if is_comment(each) else each.type
        self.say(">")

    on_array_pattern = on_array

    def on_identifier(self, node: Node) -> None:
        self.say(Name((text(node),)), *([Place(folder_of(self.path))] if text(node) in _OWN_PLACE else []))

    on_type_identifier = on_meta_property = on_identifier

    def on_shorthand_property_identifier(self, node: Node) -> None:
        self.say("<pair", text(node), ":", Name((text(node),)), ">")

    def on_member_expression(self, node: Node) -> None:
        self.plain(node) if _has(node, "optional_chain") else self.select(parts(node)[0], field(node, "property"))

    def on_pair(self, node: Node) -> None:
        key, *rest = node.children
        name = text(key)[1:-1] if key.type == "string" else text(key)
        self.say("<pair")
        self.say(name) if re.fullmatch(r"[a-zA-Z_$][\w$]*", name) else self.read(key)
        self.read(*rest)
        self.say(">")

    def on_new_expression(self, node: Node) -> None:
        self.group("new", (each for each in node.children if each.type != "arguments" or each.named_children))

    def on_call_expression(self, node: Node) -> None:
        given, template = arguments(node), node.child_by_field_name("arguments")
        if field(node, "function") in ("require", "import") and [each.type for each in given] == ["string"]:
            self.say(field(node, "function"), Import(text(given[0])[1:-1]))
            self.read(*filter(is_comment, walk(node)))
        elif template and template.type == "template_string":  # a tag sees the escapes as they are written
            self.group("tagged", node.children)
            self.say(*(text(each) for each in template.children if each.type == "escape_sequence"))
        else:
            self.plain(node)

    def on_import_statement(self, node: Node) -> None:
        source = node.child_by_field_name("source")
        self.say("import", Import(text(source)[1:-1])) if source and len(parts(node)) == 1 else self.plain(node)

    def on_string(self, node: Node) -> None:
        found = pieces(node)
        is_exact = None not in found and not re.search(r"\\(c|\d\d|[1-9])", text(node))
        if is_exact and not (node.parent and node.parent.type == "jsx_attribute"):
            self.say(Text("".join(filter(None, found))))
            return
        self.say("<string")
        for each in node.named_children:
            if each.type == "template_substitution":
                self.read(each)
            else:
                self.say(Text(text(each).replace("\r\n", "\n")))
        self.say(">")

    on_template_string = on_string

    def on_regex(self, node: Node) -> None:
        self.say(text(node))

    def on_number(self, node: Node) -> None:
        self.say(text(node).lower().replace("_", ""))

    def on_jsx_element(self, node: Node) -> None:
        """Reads text as JSX does: space that holds a line break is none at an end, and one space within."""
        self.say("<jsx")
        done, said = node.start_byte, ""
        for each in (each for each in node.children if each.type not in ("jsx_text", "html_character_reference")):
            between = self.source[done : each.start_byte].decode(errors="replace")
            said += " ".join(filter(None, re.split(r"[ \t\r]*\n[ \t\r\n]*", between)))
            done = each.end_byte
            if text(each) in ('{" "}', "{' '}"):
                said += " "
            elif each.type == "jsx_expression" and not parts(each):
                self.unwrap(each)
            else:
                self.say(Text(said))
                self.read(each)
                said = ""
        self.say(">")


def _has(node: Node, kind: str) -> bool:
    return any(each.type == kind for each in node.children)


def _specified(clause: Node) -> Iterator[tuple[str, tuple[str, ...], Node]]:
    """Yields each name that an import or export clause gives, with what it stands for in the other module."""
    for node in walk(clause, lambda node: node.type in ("import_clause", "named_imports", "export_clause")):
        if node.type.endswith("_specifier"):
            yield field(node, "alias") or field(node, "name"), (field(node, "name"),), node
        elif node.type.startswith("namespace_"):
            yield text(node.children[-1]), (), node
        elif node.type == "identifier":
            yield text(node), ("default",), node


def _required(statement: Node) -> dict[str, Import]:
    """Returns the names that `const a = require("a")` or `const { b, c: d } = require("a")` binds."""
    match parts(statement):
        case [declarator] if declarator.type == "variable_declarator":
            target, call = parts(declarator)[0], parts(declarator)[-1]
        case _:
            return {}
    if field(call, "function") != "require" or [each.type for each in arguments(call)] != ["string"]:
        return {}
    module = text(arguments(call)[0])[1:-1]
    if target.type == "identifier":
        return {text(target): Import(module)}
    return {name: Import(module, (key,)) for key, name in _plain_pairs(target)}


def _exported(statement: Node, root: Node) -> dict[str, Name]:
    """Returns what `module.exports = { a, b: c }` gives, if nothing else touches `exports` or rebinds those names."""
    match parts(statement):
        case [assignment] if field(assignment, "left") == "module.exports" and field(assignment, "operator") == "":
            pairs = dict(_plain_pairs(parts(assignment)[-1]))
        case _:
            return {}
    nodes = list(walk(root)) if pairs else []
    rebound = {text(parts(each)[0]) for each in nodes if each.type in _REBIND}
    mentions = sum(each.type.endswith("identifier") and text(each) == "exports" for each in nodes)
    is_plain = mentions == 1 and rebound.isdisjoint(pairs.values())
    return {key: Name((name,)) for key, name in pairs.items()} if is_plain else {}


def _plain_pairs(node: Node) -> list[tuple[str, str]]:
    """Returns each key and name of `{ a, b: c }`, and none if it holds anything else."""
    pairs = [(field(each, "key") or text(each), field(each, "value") or text(each)) for each in parts(node)]
    is_plain = all(re.fullmatch(r"[a-zA-Z_$][\w$]*", word) for pair in pairs for word in pair)
    return pairs if is_plain and node.type in ("object", "object_pattern") else []


def _assigned_function(statement: Node) -> str:
    """Returns the name in a statement such as `exports.parse = function () {}`, or else `TOP_LEVEL`."""
    for node in parts(statement)[:1] if statement.type == "expression_statement" else ():
        if node.type == "assignment_expression" and parts(node)[-1].type in _FUNCTIONS:
            return "".join(field(node, "left").split())
    return TOP_LEVEL
