"""Tells a change of remarks alone, which are comments, docstrings and pages of prose, and which tests could see it.

Only what reads source or asks for a docstring can. Every word that hints at that counts, since a false alarm costs only
a run.
"""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from bondsmith.runners.kinds.places import MARKUP, Places
from bondsmith.runners.port import Runner
from bondsmith.runners.syntax import field, is_comment, parts, text, walk
from bondsmith.runners.tree import Tree

_READS_ITSELF = re.compile(
    r"__doc__|__file__|getdoc|getsource|pydoc|doctest|linecache|tokenize|\bast\b|\bresources\b|get_data|\*\.\w"
    r"|__filename|__dirname|import\.meta|\?raw|go/(ast|parser)|go:embed|runtime\.Caller|import \"C\"|include_\w+!|line!"
)
_MAY_READ = (
    r"open|read|glob|walk|listdir|iterdir|scandir|path|\bfs\b|file|process|system|exec|spawn|command|inspect|line"
    r"|traceback|stack|help|usage|schema|snapshot|golden|lint|flake8|mypy|ruff|black|sphinx|build|tostring|metadata"
)
# A comment or a docstring that may be addressed to a tool.
_DIRECTIVE = re.compile(
    r"^\W*[\w.-]+:|[@<]|>>>|^#!|^//[^\s/!]|\+build|coding[:=]|\b(pragma|istanbul|[cv]8|nocov|webpack\w*|sourceMappingURL)\b"
)
_GO_EXAMPLE = re.compile(r"//\s*(unordered )?output:", re.I)
_DEFINITIONS = ("function_definition", "class_definition")


def files_that_could_see(runner: Runner, changed: Sequence[str], old: Tree, new: Tree) -> set[str] | None:
    """Returns None unless only remarks have changed, and nothing but some test files could read them."""
    owners: set[str] = set()
    for path in changed:
        if (found := _owners_of_changes(runner, path, old, new)) is None:
            return None
        owners |= found
    # A function or a class that is handed to a library may have its docstring read there.
    handed = [rf"[(=\[:,]\s*[\w.]*\b{re.escape(name)}\s*[,)\]}}\n]" for name in owners]
    pages = [re.escape(path.rpartition("/")[2].partition(".")[0]) for path in changed if path.endswith(MARKUP)]
    anywhere = re.compile("|".join([_READS_ITSELF.pattern, *handed, *pages]))
    in_tests = re.compile("|".join([_MAY_READ, *(re.escape(path.rpartition("/")[2]) for path in changed)]), re.I)
    places, seeing = Places(new), set(changed)
    for path in new.under(".", runner.suffixes):
        source = new.text(path)
        if (
            not runner.is_test(path)
            and anywhere.search(source)
            and (not places.of(path) or runner.is_imported(path, new))
        ):
            return None
        is_reader = anywhere.search(source) or in_tests.search(source)
        if is_reader and (runner.is_test(path) or runner.declared(path, new)):
            if (users := runner.users_of(path, new, new)) is None:
                return None
            seeing.update(users)
    return seeing


def without_remarks(runner: Runner, path: str, tree: Tree) -> str:
    """Returns a source file's other words. One with a Go example stays whole: its comments are what it must print."""
    root = runner.syntax(path, tree)
    if not root or root.has_error or _GO_EXAMPLE.search(tree.text(path)):
        return tree.text(path)
    return " ".join(word for _, _, word in _all_but_remarks(root))


def may_read_remarks(source: str) -> bool:
    return bool(_READS_ITSELF.search(source))


def _owners_of_changes(runner: Runner, path: str, old: Tree, new: Tree) -> set[str] | None:
    """Returns the names whose docstrings have changed in a file. None if anything but remarks has."""
    if runner.is_test(path) or old.leads_elsewhere(path) or new.leads_elsewhere(path):
        return None
    regions = runner.regions(path, new) or runner.regions(path, old)
    if regions and regions.tests(old.read(path)) != regions.tests(new.read(path)):
        return None
    if path.endswith(MARKUP):
        return set() if Places(new if path in new else old).of(path) else None
    if not (path.endswith(runner.suffixes) and old.source(path) and new.source(path)) or old.read(path) == new.read(
        path
    ):
        return None
    roots = [root for tree in (old, new) if (root := runner.syntax(path, tree)) and not root.has_error]
    if len(roots) < 2 or list(_all_but_remarks(roots[0])) != list(_all_but_remarks(roots[1])):
        return None
    before, after = ({(_owner(node), text(node)) for node in walk(root) if _is_docstring(node)} for root in roots)
    return {name for names, _ in before ^ after for name in names}


def _all_but_remarks(root: Node) -> Iterator[tuple[int, str, str]]:
    waiting = [(root, 0)]
    while waiting:
        node, depth = waiting.pop()
        if not _is_remark(node):
            is_leaf = not node.child_count or "string" in node.type or is_comment(node)
            yield depth, node.type, text(node) if is_leaf else ""
            waiting += () if is_leaf else [(child, depth + 1) for child in reversed(node.children)]


def _is_remark(node: Node) -> bool:
    if not is_comment(node):
        return _is_docstring(node) and ">>>" not in text(node)
    is_rusts_doc = any(child.type == "doc_comment" for child in node.children)
    return not _DIRECTIVE.search(text(node)) and not (is_rusts_doc and _is_near_an_attribute(node))


def _is_docstring(node: Node) -> bool:
    """Whether it is that of a Python module, or of a definition that no decorator or base class is shown."""
    block = node.parent
    if node.type != "expression_statement" or not block or block.type not in ("module", "block"):
        return False
    is_text = [each.type for each in parts(node)] == ["string"] and re.match(r"[rRuU]?['\"]", text(node))
    if not is_text or parts(block)[0] != node or (block.parent and block.parent.type not in _DEFINITIONS):
        return False
    return not any(each.type == "decorated_definition" or field(each, "superclasses") for each in _around(node))


def _owner(docstring: Node) -> tuple[str, ...]:
    return tuple(field(each, "name") for each in _around(docstring) if each.type in _DEFINITIONS)


def _is_near_an_attribute(comment: Node) -> bool:
    """Whether a macro may be given this doc comment of Rust's, as clap is for its help."""
    following = comment.next_named_sibling
    while following and is_comment(following):
        following = following.next_named_sibling
    if not following or following.type not in ("function_item", "use_declaration", "mod_item"):
        return True
    for each in (following, *_around(comment)):
        previous = each.prev_named_sibling
        while previous and is_comment(previous):
            previous = previous.prev_named_sibling
        if previous and previous.type == "attribute_item":
            return True
    return False


def _around(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)
