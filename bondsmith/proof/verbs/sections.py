"""The verb about the shape of a Markdown document."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from bondsmith.proof.facts import Document, Facts, Need
from bondsmith.proof.verb import FeatureVerb, Param
from bondsmith.proof.verdict import Verdict

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_FENCE = re.compile(r"\s*(```+|~~~+)")


def _headings(text: str) -> Iterator[tuple[str, re.Match[str] | None]]:
    """Each line, and the heading that it is. A comment in a block of code is none."""
    fence = ""
    for line in text.splitlines():
        if mark := _FENCE.match(line):
            fence = mark[1] if not fence else "" if mark[1].startswith(fence) else fence
        yield line, None if fence else _HEADING.match(line)


def section(text: str, title: str) -> str:
    """The text under the first heading that has the title in it. The document's own title does not count."""
    lines, depth, words = [], 0, re.compile(rf"(?<!\w){re.escape(title)}", re.IGNORECASE)
    for line, heading in _headings(text):
        if not depth:
            depth = len(heading[1]) if heading and heading[1] != "#" and words.search(heading[2]) else 0
        elif not heading:
            lines.append(line)
        elif len(heading[1]) <= depth:
            break
    return "\n".join(lines).strip()


class HasSection(FeatureVerb):
    """The Markdown document has text under a heading, below the top level, with these words in it."""

    name = "has_section"
    params = (Param.DOCUMENT, Param.TEXT)

    def needs(self) -> Iterable[Need[Any]]:
        return (Document(self.args[0]),)

    def judge(self, facts: Facts) -> Verdict:
        text = section(facts[Document(self.args[0])], self.args[1])
        found = f"{len(text):,} characters" if text else "none"
        return Verdict(holds=bool(text), required=f'text under "## {self.args[1]}"', found=found)
