"""The fenced examples in Rust's doc comments."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from bondsmith.runners.languages.rust.items import is_inner_doc, items
from bondsmith.runners.syntax import parse, text

MODULE = "self"
_FENCE = re.compile(r"\s*(`{3,}|~{3,})(.*)")
_RUNS = re.compile(r"rust|should_panic|no_run|compile_fail|test_harness|standalone_crate|edition\d+|E\d+")
_STUB = re.compile(r"Doctest((?:[0-9a-f]{2})+)")


@dataclass(frozen=True)
class Example:
    owner: str
    comments: tuple[Node, ...]

    @property
    def lines(self) -> list[str]:
        """From fence to fence, even where the source leaves the last one out."""
        lines = [text(comment)[3:].rstrip() for comment in self.comments]
        opening, closing = _FENCE.findall(lines[0])[0][0], lines[-1].strip()
        return lines if lines[1:] and closing.startswith(opening) else [*lines, f" {opening}"]

    @property
    def normalized(self) -> str:
        return " ".join(" ".join(self.lines).split())

    def covers(self, line: int) -> bool:
        return self.comments[0].start_point[0] < line <= self.comments[-1].start_point[0] + 1


def examples(source: bytes | None) -> dict[str, list[Example]]:
    """A file's examples, by the item that they document."""
    found: dict[str, list[Example]] = {}
    for owner, comments in _documented(source) if source and (b"```" in source or b"~~~" in source) else ():
        for block in _blocks(comments):
            found.setdefault(owner, []).append(Example(owner, block))
    return found


def stub(owner: str, found: Iterable[Example]) -> str:
    """Writes an item to hold examples whose own item the code may lack. Its name encodes that item's."""
    lines = "".join(f"///{line}\n" for example in found for line in example.lines)
    return f"{lines}#[cfg(doctest)]\npub struct Doctest{owner.encode(errors='replace').hex()};\n"


def _documented(source: bytes) -> Iterator[tuple[str, list[Node]]]:
    yield MODULE, [node for node in parse("rust", source).children if is_inner_doc(node)]
    for item in items(source):
        encoded = _STUB.fullmatch(item.name)
        if encoded or not (item.is_for_tests or item.is_in_tests):
            owner = bytes.fromhex(encoded[1]).decode(errors="replace") if encoded else ".".join(item.path)
            yield owner, [node for node in item.leading if re.match(r"///(?!/)", text(node))]


def _blocks(comments: list[Node]) -> Iterator[tuple[Node, ...]]:
    """A fence that is never closed ends with the comment."""
    fences = ((index, found) for index, each in enumerate(comments) if (found := _FENCE.match(text(each)[3:])))
    for start, opening in fences:
        ends = (index for index, each in fences if each[1].startswith(opening[1]) and not each[2].strip())
        block = tuple(comments[start : next(ends, len(comments)) + 1])
        if all(map(_RUNS.fullmatch, re.findall(r"[\w-]+", opening[2]))):
            yield block
