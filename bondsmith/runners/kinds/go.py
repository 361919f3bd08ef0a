"""Reads Go into an Outline. Its types are code: they decide sizes, methods and what is encoded."""

import re
from functools import cached_property, lru_cache

from tree_sitter import Node

from bondsmith.facts.kinds import Harmless
from bondsmith.runners.kinds.outline import TOP_LEVEL, Import, Name, Reader, Text
from bondsmith.runners.kinds.versions import is_own_version
from bondsmith.runners.languages.go import Modules, import_specs, imported
from bondsmith.runners.syntax import field, is_comment, parse, parts, text
from bondsmith.runners.tree import Tree

_DIRECTIVE = re.compile(r"//(go:(?!generate|build|fix)|export |line )")
_PLATFORM = re.compile(
    r"(_(aix|android|darwin|dragonfly|\w+bsd|hurd|illumos|ios|js|linux|nacl|plan9|solaris|wasip1|windows|zos"
    r"|386|amd64|arm|arm64|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm))+\.go$"
)
_modules = lru_cache(maxsize=4)(Modules)


class GoReader(Reader):
    suffixes = (".go",)
    punctuation = frozenset("(),;\n\0")
    binds_definitions = False

    def parse(self) -> Node:
        return parse("go", self.source)

    @staticmethod
    def locate(module: str, importer: str, tree: Tree) -> str | None:
        return _modules(tree).folder(module)

    def is_directive(self, comment: str) -> bool:
        return bool(_DIRECTIVE.match(comment))

    @cached_property
    def _built_when(self) -> list[str]:
        """What decides whether the file is compiled. It is a part of each definition, and so moves with it."""
        head = re.split(r"(?m)^package\s", self.source.decode(errors="replace"))[0]
        lines = re.findall(r"(?m)^//go:build (.*)", head) or re.findall(r"(?m)^// *\+build (.*)", head)
        platform, name = _PLATFORM.search(self.path), self.path.rpartition("/")[2]
        flags = [*(["ignored"] if name.startswith(("_", ".")) else []), *([platform[0]] if platform else [])]
        is_program = re.search(rb"(?m)^package\s+main\b", self.source)
        return [*("".join(line.split()) for line in lines), *flags, *(["main"] if is_program else [])]

    def read_root(self, root: Node) -> None:
        self._bind()
        self.outline.package = "".join(text(parts(each)[0]) for each in root.children if each.type == "package_clause")
        comments: list[Node] = []
        for node in root.named_children:
            if is_comment(node):
                comments.append(node)
                continue
            if node.type == "import_declaration" and '"C"' in text(node):  # the comments before it are C
                with self.defining(TOP_LEVEL):
                    self.say(*map(text, comments), *(text(each) for each in node.children if is_comment(each)))
                    self.say(*re.findall(r"(?s)/\*.*?\*/|//[^\n]*", text(node)))
            self._top_level(node, comments)
            comments = []
        with self.defining(TOP_LEVEL, in_order=False):
            self.read(*comments)

    def _bind(self) -> None:
        for spec in sorted(import_specs(self.source), key=imported):
            path, folder = imported(spec), self.locate(imported(spec), self.path, self.tree)
            own = _modules(self.tree).name(folder) if folder else ""
            name = field(spec, "name") or own or re.sub(r"[/.]v\d+$", "", path).rpartition("/")[2].removeprefix("go-")
            if name in ("_", ".") or not name.isidentifier():
                with self.defining(TOP_LEVEL, in_order=False):
                    self.say(name, Import(path), *self._built_when)
            else:  # the compiler refuses one that is unused, so if it seems so, it goes by another name
                self.outline.imports[name] = Import(path, (), "likely")

    def _top_level(self, node: Node, comments: list[Node]) -> None:
        if node.type in ("package_clause", "import_declaration"):
            with self.defining(TOP_LEVEL, in_order=False):
                self.read(*comments)
            return
        specs = [each for inner in parts(node) for each in (inner, *parts(inner)) if each.type.endswith("_spec")]
        name = field(specs[0] if specs else parts(node)[0] if node.type == "type_declaration" else node, "name")
        if receiver := re.search(r"(\w+)(\[.*\])?\s*,?\s*\)$", field(node, "receiver")):
            name = f"{receiver[1]}.{name}"
        name = TOP_LEVEL if name in ("", "_", "init") else name
        with self.defining(name, in_order=node.type == "var_declaration"):
            self.read(*comments, node)
            self.say(*self._built_when)

    def on_const_spec(self, node: Node) -> None:
        is_local = _is_in_a_block(node)
        if not is_local and is_own_version(field(node, "name"), field(node, "value"), self.path, self.tree):
            self.set_aside(Harmless.VERSION, node)
            self.say(field(node, "name"))
        else:
            self.plain(node)

    on_var_spec = on_const_spec
    on_parenthesized_expression = on_parenthesized_type = on_var_spec_list = Reader.unwrap

    def on_for_clause(self, node: Node) -> None:
        for name in ("initializer", "condition", "update"):
            self.group(name, [node.child_by_field_name(name)])

    def on_identifier(self, node: Node) -> None:
        self.say(Name((text(node),)))

    on_type_identifier = on_identifier

    def on_interface_type(self, node: Node) -> None:
        self.plain(node) if node.named_children else self.say(Name(("any",)))

    def on_selector_expression(self, node: Node) -> None:
        self.select(parts(node)[0], field(node, "field"))

    def on_qualified_type(self, node: Node) -> None:
        self.say(Name((field(node, "package"), field(node, "name"))))

    def on_interpreted_string_literal(self, node: Node) -> None:
        self.say(text(node)[0] if "\\" in text(node) else "", Text(text(node)[1:-1].replace("\r", "")))

    on_raw_string_literal = on_interpreted_string_literal

    def on_int_literal(self, node: Node) -> None:
        self.say(re.sub(r"^0o", "0", text(node).lower().replace("_", "")))


def _is_in_a_block(node: Node | None) -> bool:
    while node and node.type != "block":
        node = node.parent
    return node is not None
