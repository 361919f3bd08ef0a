"""The examples in a module's docstrings or in a page of text, as tests and as its test regions."""

from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from bondsmith.facts.edits import SourceTest
from bondsmith.facts.results import DOCTEST
from bondsmith.runners.languages.python.syntax import Namespace, parse, string
from bondsmith.runners.syntax import appended, edited

_MODULE = "__doc__"


@dataclass(frozen=True)
class _Doctest:
    node: Node
    text: str
    examples: str


class Doctests:
    def declared(self, source: bytes) -> Iterator[SourceTest]:
        """Lists the doctests, none as expected: a Gate may run those of only some folders."""
        return (SourceTest(DOCTEST + name, each.examples, expected=False) for name, each in _doctests(source).items())

    def tests(self, source: bytes | None) -> str:
        return "\n".join(f"{owner}\n{found.examples}" for owner, found in sorted(_doctests(source).items()))

    def blend(self, code: bytes | None, tests: bytes | None) -> bytes | None:
        """Puts the other side's examples into `__test__`, since the code may lack their function."""
        ours, theirs = _doctests(code), _doctests(tests)
        same = {owner for owner in ours.keys() & theirs.keys() if ours[owner].examples == theirs[owner].examples}
        if same == ours.keys() == theirs.keys():
            return code
        blanked = edited(code or b"", ((*ours[owner].node.byte_range, '"..."') for owner in ours.keys() - same))
        added = {owner: found.text for owner, found in theirs.items() if owner not in same}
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
    """Turns `shop.cart.Cart.total`, in shop/cart.py, into `doctest::Cart.total`."""
    module, parts = file.removesuffix(".py").removesuffix("/__init__").split("/"), name.split(".")
    length = max((size for size in range(1, len(parts) + 1) if parts[:size] == module[-size:]), default=0)
    return DOCTEST + (".".join(parts[length:]).removeprefix("__test__.") or _MODULE)


def _doctests(source: bytes | None) -> dict[str, _Doctest]:
    if not source or b">>>" not in source:
        return {}
    module = parse(source).module
    scopes = [(_MODULE, module), *_owners(module, "")]
    found = ((name, node, string(node) or "") for name, scope in scopes if (node := scope.docstring))
    return {name: _Doctest(node, text, examples) for name, node, text in found if (examples := _examples(text))}


def _owners(scope: Namespace, prefix: str) -> Iterator[tuple[str, Namespace]]:
    for each in scope.definitions:
        yield prefix + each.name, each
        if each.is_class:
            yield from _owners(each, f"{prefix}{each.name}.")


def _examples(text: str) -> str:
    import doctest  # slow to load

    try:
        found = doctest.DocTestParser().get_examples(text)
    except ValueError:  # doctest will fail on it too
        return text
    return "".join(f">>> {each.source}{each.want}" for each in found if not each.options.get(doctest.SKIP))
