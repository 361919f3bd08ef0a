"""The names of the tests that a Rust file gives, as far as its source shows them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bondsmith.runners.languages.rust import doctests
from bondsmith.runners.languages.rust.crates import file_of
from bondsmith.runners.languages.rust.items import Item, items
from bondsmith.runners.languages.rust.paths import Path
from bondsmith.runners.languages.rust.targets import Place, Targets, invoked, is_declaration, macro_body
from bondsmith.runners.syntax import is_comment, parse, text, walk

_MAY_GIVE_TESTS = re.compile(rb"test|bench|quickcheck|\bmod\s+\S+\s*;|!\s*[(\[{]")
_KNOWN_ATTRIBUTE = re.compile(
    r"#\[(cfg_attr\(.*,)?(ignore|should_panic|cfg|allow|expect|warn|deny|doc|inline|track_caller|must_use|path"
    r"|macro_use|rustfmt::skip|coverage)\b|#\[(\w+::)*(test|rstest|test_case|test_matrix|case|fixture|serial)\b"
)
_ABOUT_TESTS = re.compile(r"test|bench|quickcheck|\bmod\b|include|```|\bdoc\s*=")
_GIVES_NO_TEST = ("thread_local", "lazy_static", "bitflags", "compile_error")
_ONE_TEST = re.compile(r"\s*\{\s*[(\[{]\s*(\$\w+)\s*:\s*ident\b[^{}]*=>\s*[({]\s*#\[test\]\s*fn\s+\1\s*\(\)")
_EXAMPLE = re.compile(rb"```|~~~|\bdoc\s*=\s*(include_str|concat|\$)")
_INDENTED_EXAMPLE = re.compile(rb"//[/!][ \t]*\r?\n\s*//[/!]( {5}| ?\t)\s*\S")


@dataclass(frozen=True)
class Names:
    tests: tuple[Path, ...]  # from the file
    unknown_in: tuple[Path, ...]  # the modules in which a macro may give more tests or rows

    def __bool__(self) -> bool:
        return bool(self.tests or self.unknown_in)


def names(place: Place, targets: Targets) -> Names:
    source, tests, unknown = targets.tree.source(place.file), [], []
    if not place.target.has_harness or source != targets.tree.read(place.file):
        return Names((), ((),))
    found = list(items(source)) if _MAY_GIVE_TESTS.search(source) else []
    for item in (each for each in found if all(around.node.type == "mod_item" for around in each.around)):
        in_tests = place.is_for_tests or item.is_for_tests or item.is_in_tests
        if item.is_test:
            tests.append(item.path)
        if item.node.is_error or _has_unknown_attribute(item, in_tests):
            unknown.append(item.path[:-1])
        elif is_declaration(item) and not file_of(item, place.file, targets.tree):
            unknown.append(item.path)
        elif item.node.type in ("macro_invocation", "expression_statement") and (macros := invoked(text(item.node))):
            if name := _name_given(item, macros[0], found):
                tests.append((*item.path[:-1], name))
            elif macros[0] not in _GIVES_NO_TEST and (in_tests or _may_give_tests(item, targets)):
                unknown.append(item.path[:-1])
    return Names(tuple(tests), tuple(unknown))


def _has_unknown_attribute(item: Item, in_tests: bool) -> bool:
    if item.node.type not in ("function_item", "mod_item"):
        return False
    others = [each for each in item.attributes if not _KNOWN_ATTRIBUTE.match(each)]
    has_loose_rows = item.is_test and re.search(r"#\[\s*(files|dirs|cfg)", text(item.node).partition("{")[0])
    return bool(has_loose_rows) or any(in_tests or _ABOUT_TESTS.search(each) for each in others)


def _may_give_tests(invocation: Item, targets: Targets) -> bool:
    words = text(invocation.node)
    return bool(_ABOUT_TESTS.search(words)) or not targets.macros_with(_ABOUT_TESTS).isdisjoint(invoked(words))


def _name_given(invocation: Item, macro: str, found: list[Item]) -> str | None:
    """The name of the test, if the macro is defined just above and gives nothing but one, named by its first word."""
    definitions = [each for each in found if each.node.type == "macro_definition" and each.name == macro]
    first = re.match(r"\w+\s*!\s*[(\[{]\s*(\w+)", text(invocation.node))
    if not first or len(definitions) != 1 or (definition := definitions[0]).attributes:
        return None
    is_above = definition.path[:-1] == invocation.path[:-1] and definition.span < invocation.span
    outputs = [each.child_by_field_name("right") for each in definition.node.children if each.type == "macro_rule"]
    if not (is_above and len(outputs) == 1 and outputs[0] and _ONE_TEST.match(macro_body(definition))):
        return None
    bodies = [each for each in outputs[0].children[1:-1] if text(each).startswith("{")]
    return first[1] if bodies == outputs[0].children[-2:-1] else None


def has_unknown_examples(source: bytes) -> bool:
    """Whether rustdoc may find examples here that `doctests` does not, or cannot tell apart."""
    if _INDENTED_EXAMPLE.search(source) and any(_indented_outside_fences(source)):
        return True
    if not _EXAMPLE.search(source):
        return False
    holders = ("macro_definition", "macro_invocation", "attribute", "block_comment")
    nodes = walk(parse("rust", source), lambda node: node.type not in (*holders, "block") and not is_comment(node))
    if any(node.type in holders and _EXAMPLE.search(node.text or b"") for node in nodes):
        return True
    owners = [item.path for item in items(source) if any(_EXAMPLE.search(each.text or b"") for each in item.leading)]
    return len(owners) != len(set(owners)) and bool(doctests.examples(source))


def _indented_outside_fences(source: bytes) -> Iterator[bool]:
    for found in _INDENTED_EXAMPLE.finditer(source):
        yield len(re.findall(rb"//[/!]\s*(?:```|~~~)", source[: found.start()])) % 2 == 0
