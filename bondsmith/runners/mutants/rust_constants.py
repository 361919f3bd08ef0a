"""Finds the `const fn`s of a file that the compiler may have to run.

No probe can be in a `const fn`, so the rewritten file drops the `const` of each that is only ever called at run time.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from tree_sitter import Node

from bondsmith.runners.mutants.rust_builds import ancestors
from bondsmith.runners.syntax import field, is_comment, parse, text, walk
from bondsmith.runners.tree import Tree

_ITEMS = ("const_item", "static_item", "const_block", "enum_variant", "type_arguments", "array_type")
_DECLARES_A_CONSTANT = re.compile(r"\b(const|static)\b(?<!'static)|;[^;\]]*\]")
_CALL = re.compile(r"(?:\b(\w+)\s*(?:::\s*<[^()]*>\s*)?::\s*)?(?<!fn )\b(\w+)\s*(?:::\s*<[^()]*>\s*)?\(")


def const_of(function: Node) -> Node | None:
    modifiers = (each for child in function.children if child.type == "function_modifiers" for each in child.children)
    return next((each for each in modifiers if each.type == "const"), None)


def is_constant(node: Node) -> bool:
    """Whether the compiler works it out, though it is in a function."""
    parent = node.parent
    return node.type in _ITEMS or bool(parent and parent.child_by_field_name("length") == node)


def needed_as_const(functions: Sequence[Node], path: str, tree: Tree) -> list[Node]:
    """Those of a file's `const fn`s that something may call where only a `const fn` will do. It goes by their names."""
    if not functions:
        return []
    names = re.compile(b"|".join(re.escape(field(each, "name").encode()) for each in functions))
    files = [each for each in tree.under(".", (".rs", ".md")) if names.search(tree.source(each))]
    code = [found for each in files for found in _constant_code(each, tree, skips_functions=each == path)]
    needed: list[Node] = []
    while more := [each for each in functions if each not in needed and _is_called(each, code, tree)]:
        needed += more
        code = [text(each) for each in more]
    return needed


def _constant_code(path: str, tree: Tree, *, skips_functions: bool) -> Iterator[str]:
    if not path.endswith(".rs"):
        yield from filter(_DECLARES_A_CONSTANT.search, tree.text(path).split("```")[1::2])
        return
    root = parse("rust", tree.source(path))
    comments = "".join(text(each) for each in walk(root, lambda node: not is_comment(node)) if is_comment(each))
    yield from filter(_DECLARES_A_CONSTANT.search, comments.split("```")[1::2])
    for node in walk(root, lambda node: node.type not in (*_ITEMS, "token_tree")):
        is_const_function = node.type == "function_item" and not skips_functions and const_of(node)
        if is_constant(node) or is_const_function or (node.type == "token_tree" and _may_be_constant(node)):
            yield text(node)


def _may_be_constant(tokens: Node) -> bool:
    """Whether a macro may put them into a constant, as any may that is not called in a function."""
    is_in_a_function = any(each.type == "function_item" for each in ancestors(tokens))
    macro = field(tokens.parent, "macro") if tokens.parent else ""
    return not is_in_a_function or bool(re.search("const|static", macro) or _DECLARES_A_CONSTANT.search(text(tokens)))


def _is_called(function: Node, code: Sequence[str], tree: Tree) -> bool:
    """`Mutex::new()` is no call of another type's `new`, unless `Mutex` is an alias."""
    name = field(function, "name")
    holder = next((each for each in ancestors(function) if each.type == "impl_item"), None)
    owners = {"Self", *re.findall(r"\w+", field(holder, "type") if holder else "")}
    before = {found[1] or "" for each in code if name in each for found in _CALL.finditer(each) if found[2] == name}
    return any(not each[:1].isupper() or each in owners or each in _aliases(tree) for each in before)


@lru_cache(maxsize=2)
def _aliases(tree: Tree) -> frozenset[str]:
    sources = map(tree.text, tree.under(".", (".rs",)))
    return frozenset(name for each in sources for name in re.findall(r"\b(?:type|as)\s+(\w+)", each))
