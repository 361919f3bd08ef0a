"""Finds a test's lines in its file, and sets those that a change edits beside their old form.

A test's lines are those that name it, and all that is indented under them. That fits any language.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import islice, takewhile, zip_longest
from textwrap import dedent

from bondsmith.base.text import storable
from bondsmith.facts.edits import Versions
from bondsmith.facts.results import TestFunction
from bondsmith.verbs.details import Edit
from bondsmith.verbs.rules.regressions import Matching

MAX_EDITS = 20
MAX_ROWS = 12
MAX_COMPARED_LINES = 1000
MAX_LINE_LENGTH = 1000
_ASSERTS = re.compile(r"assert|expect|should|raises|\bt\.(?:Error|Fatal)", re.IGNORECASE)


def span(lines: Sequence[str], title: str) -> Iterator[int]:
    """Yields the number of each line of a test. A line that declares it is preferred to one that only has its name."""
    title, *lines = (each.replace("\\", "") for each in (title, *lines))  # the source may escape a quote
    word, naming = re.escape(title), [line for line in lines if title in line]
    forms = (rf"\(\s*['\"`]{word}['\"`]\s*,", rf"\b(?:def|fn|func) {word}\b", rf"(?<!\w){word}(?!\w)")
    name = re.compile(next((form for form in forms if any(re.search(form, line) for line in naming)), forms[-1]))
    depth = None
    for number, line in enumerate(lines, 1):
        if line.strip() and (depth is None or _indent(line) <= depth):
            depth = _indent(line) if name.search(line) else None
        if depth is not None and line.strip():
            yield number


def edits_of(
    matching: Matching, changed: Mapping[str, Versions], first: Iterable[TestFunction] = ()
) -> tuple[Edit, ...]:
    """Returns the edits of old tests, each under its old name. Those that are wanted `first` are not left out."""
    edited, wanted = set(matching.edited), set(first)
    pairs = [(old.function, new.function) for old, new in matching.kept if new.function in edited]
    pairs.sort(key=lambda pair: pair[0] not in wanted)
    return tuple(edit for old, new in pairs[:MAX_EDITS] if (edit := _edit(old, new, changed)))


def _edit(old: TestFunction, new: TestFunction, changed: Mapping[str, Versions]) -> Edit | None:
    if old.file not in changed or new.file not in changed:
        return None
    before, after = _lines_of(old, changed[old.file].old), _lines_of(new, changed[new.file].new)
    if not (before and after and (rows := list(islice(_rows(before, after), MAX_ROWS + 1)))):
        return None
    if len(rows) > MAX_ROWS:
        rows[-1] = ("…", "…")
    return Edit(storable(old), *(storable(dedent("\n".join(side))) for side in zip(*rows, strict=True)))


def _lines_of(test: TestFunction, source: str) -> list[str]:
    """Returns a test's lines, with its decorators. A long one is left out whole: half a secret is not redacted."""
    lines = source.expandtabs(4).splitlines()
    if not (numbers := list(islice(span(lines, test.title), MAX_COMPARED_LINES))):
        return []
    above = list(takewhile(str.strip, reversed(lines[: numbers[0] - 1])))[:MAX_COMPARED_LINES]
    depth = _indent(lines[numbers[0] - 1])
    marks = [n for n, line in enumerate(above, 1) if _indent(line) == depth and line.lstrip().startswith(("@", "#["))]
    own = [*reversed(above[: max(marks, default=0)]), *(lines[number - 1] for number in numbers)]
    return [line.rstrip() if len(line) <= MAX_LINE_LENGTH else f"({len(line)} characters)" for line in own]


def _rows(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yields the lines that differ, with those that begin their statement. Where none asserts, the last that does."""
    matcher = SequenceMatcher(None, [line.strip() for line in old], [line.strip() for line in new], autojunk=False)
    blocks = matcher.get_opcodes()
    differing = [block[1:] for block in blocks if block[0] != "equal"]
    context = {index for start, *_ in differing if start < len(old) for index in _enclosing(old, start)}
    if differing and not any(_ASSERTS.search(old[i]) for a, b, *_ in differing for i in (*range(a, b), *context)):
        context |= set([index for index, line in enumerate(old) if _ASSERTS.search(line)][-1:])
    for tag, start, end, new_start, new_end in blocks:
        rows = zip_longest(old[start:end], new[new_start:new_end], fillvalue="")
        yield from (row for index, row in enumerate(rows, start) if tag != "equal" or index in context)


def _enclosing(lines: Sequence[str], index: int) -> Iterator[int]:
    """Yields the lines under which one is indented, but for the test's own first line."""
    depth = _indent(lines[index])
    for earlier in range(index - 1, -1, -1):
        if _indent(lines[earlier]) < depth:
            depth = _indent(lines[earlier])
            if depth > _indent(lines[0]) or lines[earlier].lstrip().startswith("@"):
                yield earlier


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
