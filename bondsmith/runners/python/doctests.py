"""The examples in a module's docstrings or in a page of text, as tests and as its test regions."""

import ast
import doctest
from collections.abc import Iterator
from dataclasses import dataclass

from bondsmith.facts.results import DOCTEST
from bondsmith.runners.edits import appended, edited
from bondsmith.runners.port import Declared
from bondsmith.runners.python.syntax import Definition, definitions, docstring, parse

_MODULE = "__doc__"


@dataclass(frozen=True)
class _Doctest:
    node: ast.Constant
    examples: str


class Doctests:
    def declared(self, source: bytes) -> Iterator[Declared]:
        """None is expected: a Gate may run the doctests of only some folders, and the others are then docs."""
        return (Declared(DOCTEST + owner, found.examples, expected=False) for owner, found in _doctests(source).items())

    def tests(self, source: bytes | None) -> str:
        return "\n".join(f"{owner}\n{found.examples}" for owner, found in sorted(_doctests(source).items()))

    def blend(self, code: bytes | None, tests: bytes | None) -> bytes | None:
        """The other side's examples go into `__test__`, since the code may lack the function that they are about."""
        ours, theirs = _doctests(code), _doctests(tests)
        same = {owner for owner in ours.keys() & theirs.keys() if ours[owner].examples == theirs[owner].examples}
        if same == ours.keys() == theirs.keys():
            return code
        source = parse(code or b"")
        blanked = edited(source.content, ((*source.span(ours[owner].node), '"..."') for owner in ours.keys() - same))
        added = {owner: found.node.value for owner, found in theirs.items() if owner not in same}
        return appended(blanked, f"__test__ = dict(globals().get('__test__', ()), **{added!a})\n") if added else blanked


class TextDoctests:
    """A page, such as a README, whose examples are one test. Its prose goes with them, since nothing runs that."""

    def tests(self, source: bytes | None) -> str:
        return _examples((source or b"").decode("utf-8-sig", errors="replace"))

    def blend(self, code: bytes | None, tests: bytes | None) -> bytes | None:
        if self.tests(code) == self.tests(tests):
            return code
        return tests if tests is not None else code and code.replace(b">>>", b"")


def reported_name(name: str, file: str) -> str:
    """From `shop.cart.Cart.total`, in shop/cart.py."""
    module, parts = file.removesuffix(".py").removesuffix("/__init__").split("/"), name.split(".")
    length = max((size for size in range(1, len(parts) + 1) if parts[:size] == module[-size:]), default=0)
    return DOCTEST + (".".join(parts[length:]).removeprefix("__test__.") or _MODULE)


def _doctests(source: bytes | None) -> dict[str, _Doctest]:
    if not source or b">>>" not in source:
        return {}
    module = parse(source).module
    nodes = ((name, docstring(owner)) for name, owner in [(_MODULE, module), *_owners(module.body, "")])
    return {name: _Doctest(node, examples) for name, node in nodes if node and (examples := _examples(str(node.value)))}


def _owners(body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, Definition | ast.Module]]:
    for node in definitions(body):
        yield prefix + node.name, node
        if isinstance(node, ast.ClassDef):
            yield from _owners(node.body, f"{prefix}{node.name}.")


def _examples(text: str) -> str:
    try:
        found = doctest.DocTestParser().get_examples(text)
    except ValueError:  # doctest will fail on it too
        return text
    return "".join(f">>> {each.source}{each.want}" for each in found if not each.options.get(doctest.SKIP))
