"""Reads Rust into an Outline. Its types are code, since they choose what runs. Its lifetimes are not."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from bondsmith.facts.kinds import Harmless
from bondsmith.runners.kinds.outline import TOP_LEVEL, Import, Name, Outline, Reader, Text
from bondsmith.runners.kinds.versions import is_own_version
from bondsmith.runners.languages.rust.items import Item, items
from bondsmith.runners.languages.rust.paths import RELATIVE, used
from bondsmith.runners.syntax import field, is_comment, normalized, parse, parts, text
from bondsmith.runners.tree import Tree, folder_of, join, parents

_LINTS = r"allow|warn|deny|forbid|expect|must_use|deprecated|inline|cold|(rustfmt|clippy)::\w+"
_DOCS = r"doc|feature\(doc_\w+\)"
_ROOTS = ("lib.rs", "main.rs", "mod.rs")


class RustReader(Reader):
    suffixes = (".rs",)
    punctuation = frozenset("(),")

    def parse(self) -> Node:
        return parse("rust", self.source)

    @staticmethod
    def locate(module: str, importer: str, tree: Tree) -> str | None:
        if module == "crate":
            roots = (join(folder, name) for folder in parents(importer) for name in _ROOTS[:2])
            return next((each for each in roots if each in tree), None)
        return importer if module == "self" else RustReader.submodule(importer, module, tree)

    @staticmethod
    def submodule(path: str, name: str, tree: Tree) -> str | None:
        folder = folder_of(path) if path.rpartition("/")[2] in _ROOTS else path.removesuffix(".rs")
        if name == "super":
            files = [f"{folder_of(folder)}.rs", *(join(folder_of(folder), each) for each in _ROOTS)]
        else:
            files = [join(folder, f"{name}.rs"), join(folder, name, "mod.rs")]
        return next((each for each in files if each in tree), None)

    @staticmethod
    def is_public(name: str, outline: Outline) -> bool:
        return name in outline.exports or (name in outline.code and "pub" in outline.code[name].words)

    def is_directive(self, comment: str) -> bool:
        """With displaydoc, a doc comment is the message of an error."""
        return comment.startswith(("///", "/**")) and b"displaydoc" in self.source

    def read_root(self, root: Node) -> None:
        self._for_tests = {each.id for item in items(self.source) if item.is_for_tests for each in _nodes(item)}
        top = [item for item in items(self.source) if not item.around]
        of_items = {each.id for item in top for each in _nodes(item)}
        with self.defining(TOP_LEVEL, in_order=False):
            self.read(*(each for each in root.named_children if each.id not in of_items))
        for item in top:
            self._top_level(item)

    def read(self, *nodes: Node | None) -> None:
        for node in filter(None, nodes):
            self.set_aside(Harmless.TESTS, node) if node.id in self._for_tests else super().read(node)

    def _top_level(self, item: Item) -> None:
        node = item.node
        is_plain = not item.is_for_tests and all(map(_kind_of, item.attributes))
        if is_plain and (node.type == "use_declaration" or (node.type == "mod_item" and not item.body)):
            with self.defining(TOP_LEVEL, in_order=False):
                self.read(*item.leading)
            self._bind(node)
        elif node.type == "const_item" and is_own_version(item.name, field(node, "value"), self.path, self.tree):
            self.set_aside(Harmless.VERSION, node)
        elif node.type == "impl_item" and item.body and not item.is_for_tests:
            self._impl(item, item.body)
        else:
            name = field(node, "name") or TOP_LEVEL
            with self.defining(name, in_order=node.type == "macro_definition"):
                self.read(*item.leading, node)

    def _impl(self, item: Item, body: Node) -> None:
        head = " for ".join(filter(None, (field(item.node, "trait"), field(item.node, "type"))))
        name = " ".join(re.sub(r"<'\w+>|'\w+,? ?", "", head).split())
        with self.defining(f"impl {name}", in_order=False):
            self.read(*item.leading, *item.node.children[:-1])
            leading: list[Node] = []
            for node in body.named_children:
                leading.append(node)
                if not (is_comment(node) or node.type == "attribute_item"):
                    with self.member(f"{name.rpartition(' for ')[2]}::{field(node, 'name') or node.type}"):
                        self.read(*leading)
                        self.say(*([] if node.id in self._for_tests else [_conditions(item)]))
                    leading = []
            self.read(*leading)

    def _bind(self, node: Node) -> None:
        is_public = any(text(each) == "pub" for each in node.children)
        names = [(field(node, "name"), ("self", field(node, "name")))] if node.type == "mod_item" else used(node)
        for name, (module, *inside) in names:
            imported = Import(module, tuple(inside), "likely" if node.type == "mod_item" else "no")
            if name == "*":
                self.outline.wildcards.append(imported)
            if name in ("*", "_"):
                self.outline.exports[f"{name} from {'::'.join((module, *inside))}"] = imported
                continue
            self.outline.imports[name] = imported
            if is_public:
                self.outline.exports[name] = imported

    def on_use_declaration(self, node: Node) -> None:
        self.read(*(each for each in node.children if each.type == "visibility_modifier"))
        for name, (module, *inside) in sorted(used(node)):
            self.say("use", name, Import(module, tuple(inside)))

    def on_attribute_item(self, node: Node) -> None:
        kind = _kind_of(normalized(node).replace(" ", ""))
        self.set_aside(kind, node) if kind else self.plain(node)

    on_inner_attribute_item = on_attribute_item

    def on_visibility_modifier(self, node: Node) -> None:
        """Only `pub` itself shows outside the crate."""
        self.say("pub") if text(node) == "pub" else self.set_aside(Harmless.TYPES, node)

    def on_lifetime(self, node: Node) -> None:
        self.set_aside(Harmless.TYPES, node)

    on_lifetime_parameter = on_lifetime

    def on_type_parameters(self, node: Node) -> None:
        only_lifetimes = all(each.type.startswith("lifetime") for each in parts(node))
        self.set_aside(Harmless.TYPES, node) if only_lifetimes else self.plain(node)

    on_type_arguments = on_type_parameters
    on_parenthesized_expression = on_generic_type = Reader.unwrap

    def on_block(self, node: Node) -> None:
        """rustfmt adds and drops the braces around the one expression of an arm or a closure."""
        inner, around = parts(node), node.parent.type if node.parent else ""
        is_one = len(inner) == 1 and not text(inner[0]).endswith(";") and around in ("match_arm", "closure_expression")
        self.unwrap(node) if is_one else self.plain(node)

    def on_expression_statement(self, node: Node) -> None:
        """A semicolon matters only after an expression that has a value."""
        has_no_value = re.match("return_|break_|continue_|assignment_|compound_assignment_", parts(node)[0].type)
        self.plain(node) if text(node).endswith(";") and not has_no_value else self.unwrap(node)

    def on_tuple_pattern(self, node: Node) -> None:
        self.plain(node)
        self.say(*(["one"] if len(parts(node)) == 1 and any(each.type == "," for each in node.children) else []))

    on_tuple_type = on_tuple_pattern

    def on_call_expression(self, node: Node) -> None:
        """`(a.b)()` calls a field, and `a.b()` a method."""
        self.group("call of a value" if parts(node)[0].type == "parenthesized_expression" else "call", node.children)

    def on_identifier(self, node: Node) -> None:
        self._path([text(node)])

    on_type_identifier = on_identifier

    def on_scoped_identifier(self, node: Node) -> None:
        names = "".join(text(node).split()).split("::")
        self._path(names) if all(map(str.isidentifier, names)) else self.plain(node)

    on_scoped_type_identifier = on_scoped_identifier

    def _path(self, names: Sequence[str]) -> None:
        self.say(Import(names[0], tuple(names[1:])) if names[0] in RELATIVE and names[1:] else Name(tuple(names)))

    def on_token_tree(self, node: Node) -> None:
        """Reads a macro's arguments token by token, since they have no syntax tree."""
        self.read(*filter(is_comment, node.children))
        tokens = [each for each in node.children if not is_comment(each)]
        is_one_tuple = node.parent and node.parent.type == node.type and sum(each.type == "," for each in tokens) == 1
        if tokens[-2].type == "," and not (is_one_tuple and tokens[0].type == "("):
            del tokens[-2]
        path: list[str] = []
        for earlier, token in zip([node, *tokens], tokens, strict=False):
            if token.type in ("identifier", *RELATIVE) and earlier.type != "." and (not path or earlier.type == "::"):
                path.append(text(token))
            elif not (path and token.type == "::"):
                self._path(path) if path else None
                self.say(*(["::"] if path and earlier.type == "::" else []))
                self.read(token) if token.child_count else self.say(text(token))
                path = []

    def on_string_literal(self, node: Node) -> None:
        opening, _, rest = text(node).replace("\r\n", "\n").partition('"')
        self.say(opening, Text(rest.rpartition('"')[0]))

    on_raw_string_literal = on_string_literal

    def on_token_repetition(self, node: Node) -> None:
        """The grammar leaves a repetition's separator out of the tree."""
        self.plain(node)
        self.say("".join(text(node).rpartition(")")[2].split()))

    on_token_repetition_pattern = on_token_repetition

    def on_token_tree_pattern(self, node: Node) -> None:
        for each in node.children:
            self.read(each) if each.is_named else self.say(text(each))

    def on_integer_literal(self, node: Node) -> None:
        self.say(text(node).replace("_", ""))


def _nodes(item: Item) -> tuple[Node, ...]:
    return *item.leading, item.node


def _conditions(impl: Item) -> str:
    """Returns what tells one `impl` of a type from another, so that a method cannot pass between them unseen."""
    bounds = (each for each in impl.node.children if each.type in ("type_parameters", "where_clause"))
    attributes = "".join(each for each in impl.attributes if not _kind_of(each))
    return attributes + re.sub(r"' \w+|\W", "", normalized(*bounds))


def _kind_of(attribute: str) -> Harmless | None:
    """Returns what an attribute is, if it has no effect on the compiled program."""
    for kind, names in ((Harmless.LINT, _LINTS), (Harmless.COMMENTS, _DOCS)):
        one = rf"({names})(\((?:[^()]|\([^()]*\)|\((?:[^()]|\([^()]*\))*\))*\)|=.*)?"
        if re.fullmatch(rf"#!?\[({one}|cfg_attr\(([^(),]|\((?:[^()]|\([^()]*\))*\))+(,{one})+\))\]", attribute, re.S):
            return kind
    return Harmless.TESTS if re.match(r"#!?\[cfg_attr\(test,", attribute) else None
