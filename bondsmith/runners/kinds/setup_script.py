"""Tells the metadata in a setup.py from the logic that builds or installs something."""

import re

from tree_sitter import Node

from bondsmith.runners.languages.python.syntax import find
from bondsmith.runners.syntax import field, text
from bondsmith.runners.tree import Tree

_BUILDS = re.compile(r"cmdclass|ext_modules|Extension|cffi_modules|distclass|libraries")
_ONLY_READS = re.compile(
    r"setup|find_\w*packages|open|read\w*|Path|join\w*|dirname|\w+path|resolve|exists|[lr]?strip|split\w*|startswith"
    r"|search|match|findall|compile|group|format|replace|decode|dict|list|str|sorted|append|extend|update"
    r"|get_?\w*version"
)
_METADATA = re.compile(
    r"name|version|\w*description\w*|(author|maintainer)\w*|\w*urls?|licen[cs]e\w*|classifiers|keywords|platforms"
    r"|\w+_requires?|zip_safe|test_suite"
)


def is_one(path: str, tree: Tree) -> bool:
    """Whether a file describes a package. An ordinary module may be called setup.py too."""
    return path.rpartition("/")[2] == "setup.py" and bool(re.search(rb"(?<!def )\bsetup\(", tree.source(path)))


def is_metadata(statement: Node, root: Node) -> bool:
    """Whether a statement does no more than read files and describe the package.

    In a script that builds something, any statement may have a say in that, unless it only reads the README.
    """
    if _BUILDS.search(text(root)) and (_BUILDS.search(text(statement)) or "README" not in text(statement)):
        return False
    return _only_reads(statement) and not find(statement, "[(class_definition) (raise_statement)] @x")


def is_metadata_argument(argument: Node) -> bool:
    call = argument.parent.parent if argument.parent else None
    is_of_setup = call is not None and field(call, "function").rpartition(".")[2] == "setup"
    return is_of_setup and bool(_METADATA.fullmatch(field(argument, "name"))) and _only_reads(argument)


def _only_reads(node: Node) -> bool:
    for call in find(node, "(call) @x"):
        name = field(call, "function").rpartition(".")[2]
        writes = name == "open" and re.search(r"""["'][wax]b?\+?["']""", field(call, "arguments"))
        reads_version = name == "exec" and ".read" in field(call, "arguments")
        if writes or not (reads_version or _ONLY_READS.fullmatch(name)) or field(call, "function") == "os.replace":
            return False
    return True
