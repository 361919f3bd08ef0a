"""Which of a Python file's annotations only a type checker reads, and which act as the program runs."""

import re
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property

from tree_sitter import Node

from bondsmith.runners.kinds.outline import Name, Text, Word
from bondsmith.runners.languages.python.imports import Importer, aliases, inside
from bondsmith.runners.languages.python.syntax import find, parse, string
from bondsmith.runners.syntax import field, parts, text
from bondsmith.runners.tree import Tree, join, parents

MAX_HOPS = 8  # from a class to its bases, and from a name to the file that it is imported from
TYPING = ("typing", "typing_extensions")
_READS_ANNOTATIONS = re.compile(
    rb"__annotations__|get_type_hints|get_annotations|\.(return_)?annotation\b|singledispatch"
    rb"|^\s*(from|import) (fastapi|typer|beartype|typeguard|cython|litestar|cyclopts|injector|defopt)\b",
    re.M,
)
_VALIDATORS = re.compile(
    r"(?i)\b(pydantic|msgspec|cattrs|fastapi|typeguard|beartype|sqlmodel|dacite|mashumaro|tyro|omegaconf|transformers"
    r"|hydra.core|simple.parsing|dataclass(es)?.(json|wizard)|marshmallow.dataclass|litestar|jsonargparse)\b"
)
_IGNORE_ANNOTATIONS = frozenset({*sys.stdlib_module_names, *TYPING, "click", "django", "flask", "pytest", "jinja2"})
_MAKE_FIELDS = re.compile(r"dataclass|NamedTuple|TypedDict")
_READS_FIELDS = re.compile(rb"\bfields\(|__dataclass_fields__")
_TYPE_MAKERS = ("TypeVar", "ParamSpec", "TypeVarTuple", "NewType")
_BUILT_IN = ("List", "Dict", "Set", "FrozenSet", "Tuple", "Type")
_PLAIN_TYPES = re.compile(r"(list|dict|set|frozenset|tuple|type)\[.*|str|int|float|bytes|bool|None", re.S)


class Annotations:
    def __init__(self, path: str, tree: Tree, hops: int = 0) -> None:
        self._path, self._tree, self._hops = path, tree, hops
        self._source = parse(tree.source(path))

    @cached_property
    def _imports(self) -> dict[str, tuple[str, str]]:
        """The module that each imported name is from, and its name there if it is not the module."""
        found = {}
        for node in find(self._source.root, "[(import_statement) (import_from_statement)] @x"):
            package = field(node, "module_name")
            for name, alias in aliases(node):
                top = name if alias else name.partition(".")[0]
                found[alias or top] = (package, name) if package else (top, "")
        return found

    @cached_property
    def _reads_annotations(self) -> bool:
        return bool(_READS_ANNOTATIONS.search(self._source.content))

    @cached_property
    def _project_validates(self) -> bool:
        """Whether the project depends on a library that checks data against types, which may be in any file."""
        names = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
        return any(_VALIDATORS.search(self._tree.text(join(at, name))) for at in parents(self._path) for name in names)

    def typing_name(self, node: Node) -> str:
        """Returns what `typing` calls this, if it is from there."""
        first, *rest = _dotted(node) or ("",)
        module, name = self._imports.get(first, ("", ""))
        return ".".join(filter(None, (name, *rest))) if module in (*TYPING, "collections.abc") else ""

    def is_marker(self, decorator: Node) -> bool:
        return self.typing_name(parts(decorator)[0]) in ("final", "override", "no_type_check")

    def is_for_checkers(self, statement: Node) -> bool:
        """Whether it is an overload, or an `if TYPE_CHECKING` with at most an `else`."""
        if statement.type == "decorated_definition":
            return any(self.typing_name(parts(each)[0]) == "overload" for each in parts(statement)[:-1])
        if statement.type != "if_statement" or any(each.type == "elif_clause" for each in statement.children):
            return text(statement) == "TYPE_CHECKING = False"
        condition = parts(statement)[0]
        if own := self._source.constants.get(text(condition)):
            return (text(condition), text(own)) == ("TYPE_CHECKING", "False")
        return self.typing_name(condition) == "TYPE_CHECKING"

    def is_type(self, node: Node) -> bool:
        """Whether it defines an alias, a type variable, a TypedDict or a Protocol, which does nothing by itself."""
        if node.type == "class_definition":
            bases = map(_head, parts(node.child_by_field_name("superclasses")))
            is_type = not {"TypedDict", "Protocol"}.isdisjoint(map(self.typing_name, bases))
            is_type = is_type and not find(node, "[(call) (return_statement) (raise_statement)] @x")
        elif node.type == "assignment" and (value := node.child_by_field_name("right")):
            is_type = field(node, "type").endswith("TypeAlias") or self._makes_a_type(value)
        else:
            is_type = node.type == "type_alias_statement"
        return is_type and not self._project_validates

    def _makes_a_type(self, value: Node) -> bool:
        if value.type == "call":
            return self.typing_name(_head(value)) in _TYPE_MAKERS
        if value.type == "parenthesized_expression" or field(value, "operator") == "|":
            plain = (each for each in parts(value) if parts(value)[1:] and _PLAIN_TYPES.fullmatch(text(each)))
            return any(plain) or any(map(self._makes_a_type, parts(value)))
        return value.type == "subscript" and bool(self.typing_name(_head(value)) or _PLAIN_TYPES.fullmatch(text(value)))

    def act_in(self, definition: Node, decorators: Sequence[Node]) -> bool:
        """Whether a function's annotations, or those of a class's attributes, may be read as the program runs."""
        bases = parts(definition.child_by_field_name("superclasses"))
        if self._reads_annotations or "Annotated[" in field(definition, "parameters"):
            return True
        named = [*(parts(each)[0] for each in decorators), *(each for each in bases if each.type != "keyword_argument")]
        named += (parts(each)[1] for each in bases if field(each, "name") == "metaclass")
        return any(self._may_read(_dotted(_head(each))) for each in named)

    def only_make_fields(self, definition: Node, decorators: Sequence[Node]) -> bool:
        """Whether it is a plain dataclass or NamedTuple, to which it matters that a field has a type, and not which."""
        named = [*(parts(each)[0] for each in decorators), *parts(definition.child_by_field_name("superclasses"))]
        if len(named) != 1 or self._reads_annotations or self._project_validates:
            return False
        maker = ".".join(filter(None, self._origin(_head(named[0]))))
        return maker in ("dataclasses.dataclass", "typing.NamedTuple") and not _READS_FIELDS.search(
            self._source.content
        )

    def _origin(self, node: Node) -> tuple[str, ...]:
        first, *rest = _dotted(node) or ("",)
        return (*self._imports.get(first, ()), *rest)

    def _may_read(self, names: Sequence[str] | None) -> bool:
        """Whether a decorator or a base class may read annotations. One that cannot be followed may."""
        if not names or self._hops > MAX_HOPS or _MAKE_FIELDS.search(names[-1]) or self._reads_annotations:
            return True
        first, *rest = names
        if first in self._imports:
            return self._imported_may_read(*self._imports[first], rest)
        if own := next((each for each in self._source.module.definitions if each.name == first), None):
            further = Annotations(self._path, self._tree, self._hops + 1)
            wraps = not own.is_class and _MAKE_FIELDS.search(text(own.node))
            return bool(wraps) or further.act_in(own.node, [each.parent or each for each in own.decorators])
        return first in self._source.constants or (bool(rest) and rest[-1] not in ("setter", "getter", "deleter"))

    def _imported_may_read(self, module: str, name: str, rest: Sequence[str]) -> bool:
        names, importer = [*filter(None, [name]), *rest], Importer(self._path, self._tree)
        while names[1:] and importer.find(inner := inside(module, names[0])):
            module, names = inner, names[1:]
        if found := importer.find(module):
            return Annotations(found[1], self._tree, self._hops + 1)._may_read(names)
        return module.partition(".")[0] not in _IGNORE_ANNOTATIONS or bool(_MAKE_FIELDS.search(name))


def _dotted(node: Node) -> tuple[str, ...] | None:
    """Returns the parts of a name such as `a.b.c`, and None for anything else."""
    names = tuple("".join(text(node).split()).split("."))
    return names if all(map(str.isidentifier, names)) else None


def _head(node: Node) -> Node:
    """Returns what is called or subscripted."""
    while node.type in ("call", "subscript"):
        node = parts(node)[0]
    return node


def spelled(node: Node, types: Annotations) -> Iterator[Word]:
    """Yields an annotation in one spelling, so that `Optional[List[int]]` is `list[int] | None`."""
    inner = parts(node)
    if node.type in ("type", "parenthesized_expression"):
        yield from spelled(inner[0], types)
    elif node.type == "union_type" or (node.type == "binary_operator" and field(node, "operator") == "|"):
        yield from (*spelled(inner[0], types), "|", *spelled(inner[1], types))
    elif node.type in ("generic_type", "subscript"):
        given, name = parts(inner[1]) if node.type == "generic_type" else inner[1:], types.typing_name(inner[0])
        is_union = name in ("Optional", "Union")
        yield from () if is_union else (*spelled(inner[0], types), "[")
        for index, each in enumerate(given):
            yield from (["|" if is_union else ","] if index else [])
            yield from [Text(text(each).replace("'", '"'))] if name == "Literal" else spelled(each, types)
        yield from ("|", Name(("None",))) if name == "Optional" else () if is_union else "]"
    elif names := _dotted(node):
        yield Name((name.lower(),) if (name := types.typing_name(node)) in _BUILT_IN else names)
    elif (value := string(node)) is not None:
        yield Name((value,)) if value.isidentifier() else Text(value)
    elif inner and node.type not in ("string", "concatenated_string"):
        words = (each for each in node.children if each.type not in (",", "comment"))
        yield from (word for each in words for word in spelled(each, types))
    else:
        yield text(node)
