"""What has moved between two trees beyond what git sees: small files in a renamed folder, and top-level definitions."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache

from bondsmith.runners.tree import Tree

# At the start of a line, in Python, JavaScript, Go or Rust.
_DEFINITION = re.compile(
    rb"^(?:(?:export|abstract|pub(?:\([\w ]+\))?|async|unsafe|const(?= fn)) +)*"
    rb"(?:def|class|function\*?|const|let|var|enum|interface|type|fn|struct|trait|static|func) +([\w$]+)"
    rb"|^(\w+) *(?::[^=\n]+)?=[^=]",
    re.M,
)
_OWN_NAME = re.compile(rb"^(?:module|package) .*|^name *= *\".*", re.M)
_MODULE = re.compile(r"(.+?)(?:/__init__|/index|/mod)?\.(?:(py)|(rs)|[cm]?[jt]sx?)")
ENTRY = re.compile(r"(.*/)?(__init__\.py|index\.\w+|lib\.rs)")


def completed(renames: Mapping[str, str], changed: Collection[str], old: Tree, new: Tree) -> dict[str, str]:
    """Adds to git's renames the files that went with their folder, or are the same module under another file name.

    Git pairs files by their content, so it misses one that is small and edited, and pairs empty ones at random.
    """
    sure = {source: target for source, target in renames.items() if old.source(source).strip()}
    came = {path for path in changed if path not in old} - set(sure.values())
    modules = {_module(path): path for path in sorted(came)}
    folders = sorted(
        {pair for each in sure.items() for pair in _folders(*each)}, key=lambda pair: (-len(pair[0]), pair)
    )
    for path in (path for path in changed if path not in new and path not in sure):
        along = (target + path.removeprefix(source) for source, target in folders if path.startswith(source))
        if found := next((each for each in (*along, modules.get(_module(path))) if each in came), None):
            sure[path] = found
            came.remove(found)
    return {source: target for source, target in renames.items() if target in came} | sure


def _module(path: str) -> object:
    return found.groups() if (found := _MODULE.fullmatch(path)) else path


def _folders(source: str, target: str) -> Iterator[tuple[str, str]]:
    """Yields the pairs of folders of which one may have been renamed to the other, taking this file along."""
    before, after = source.split("/"), target.split("/")
    while before[1:] and after and before.pop() == after.pop():
        yield "".join(f"{name}/" for name in before), "".join(f"{name}/" for name in after)


@lru_cache(maxsize=256)
def defined(source: bytes) -> frozenset[str]:
    """The names that a file defines at its top level, found without parsing."""
    return frozenset((first or second).decode() for first, second in _DEFINITION.findall(source))


def loses_a_name(old: bytes, new: bytes) -> bool:
    """Whether a file has lost a name that a test may import: of a definition, a package, a module or a crate."""
    return not (defined(old) <= defined(new) and set(_OWN_NAME.findall(old)) <= set(_OWN_NAME.findall(new)))


def new_home(name: str, before: str, after: str, old: Tree, new: Tree, suffixes: tuple[str, ...]) -> str | None:
    """Returns the one file that has gained a definition which a file, at these two paths, has lost.

    What leaves a package's entry leaves its interface, and is not followed.
    """
    if ENTRY.fullmatch(before) or name not in defined(old.source(before)) - defined(new.source(after)):
        return None
    word = re.escape(name)
    if re.search(rf"""\b(def|class|function|fn) {word}\b|\b{word} = |["']{word}["']""", new.text(after)):
        return None  # it may still be defined there, in another way
    having = (path for path in new.under(".", suffixes) if name.encode() in new.source(path))
    gained = [path for path in having if name in defined(new.source(path)) - defined(old.source(path))]
    return gained[0] if len(gained) == 1 else None
