"""Lays out an Outcome as lines of text, for a terminal and for a Worker's prompt."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bondsmith.base.text import one_line, plain
from bondsmith.verbs.outcome import Cause, EditView, Outcome
from bondsmith.verbs.unproven import TITLE

MIN_COLUMN = 30
MAX_NAME_LENGTH = 400
_COLOURS = {"passed": "green", "held": "red", "could_not_check": "yellow"}


def _unpainted(text: str, *_: object, **__: object) -> str:
    return plain(text)


@dataclass(frozen=True)
class Layout:
    """How much is shown. An output is cut to `output_lines`, but never that of "could not check", which has the fix."""

    width: int
    outputs: int  # of one cause
    output_lines: int
    names: int  # in one list
    rest: str = ""  # where the rest is, as in ", which -v shows"
    paint: Callable[..., str] = _unpainted

    def sentence(self, outcome: Outcome) -> str:
        title = self.paint(f"{outcome['title']}:", _COLOURS[outcome["result"]], bold=True)
        return f"{title} {self.paint(outcome['sentence'] + '.', bold=True)}"

    def details(self, outcome: Outcome) -> Iterator[str]:
        """Yields what follows the sentence, each part after an empty line. One cause needs no heading."""
        causes = outcome["causes"]
        for number, cause in enumerate(causes, 1):
            body = list(self.cause(cause))
            if len(causes) > 1:
                yield from ("", self.paint(f"{number}. {cause['sentence']}", bold=True), *body)
            elif body:
                yield from ("", *body)
        if outcome["green"]:
            yield from ("", "Turned green:", *self._names(outcome["green"]))
        if edits := outcome["edits"]:
            yield from ("", "Edited:")
            for edit in edits[: self.outputs]:
                yield from (*self._names([edit["test"]]), *self._edit(edit))
            yield from self._names([edit["test"] for edit in edits[self.outputs :]])

    def last_lines(self, outcome: Outcome) -> Iterator[str]:
        """Yields what is no part of the verdict: the lines that are not proven, and what was not checked."""
        if outcome["unproven"]:
            yield from ("", f"{TITLE}:", *(f"  {line}" for line in self.unproven(outcome)))
        if outcome["not_checked"]:
            yield from ("", "Not checked:", *(f"  - {one_line(each, 1000)}" for each in outcome["not_checked"]))

    def unproven(self, outcome: Outcome) -> Iterator[str]:
        shown = outcome["unproven"][: self.names]
        yield from (f"{one_line(each['place'], MAX_NAME_LENGTH)}: {one_line(each['what'], 400)}" for each in shown)
        if more := outcome["unproven_count"] - len(shown):
            yield f"and {more} more{self.rest}"

    def cause(self, cause: Cause) -> Iterator[str]:
        subjects = cause["subjects"]
        shown = [each for each in subjects if each["output"] or each["edit"]][: self.outputs]
        for each in shown:
            if each is not shown[0]:
                yield ""
            if len(subjects) > 1:
                yield from self._names([each["name"]])
            if each["edit"]:
                yield from self._edit(each["edit"])
            if each["edit"] and each["output"]:
                yield ""
            yield from self._output(each["output"], whole=cause["kind"] == "environment")
        if len(subjects) > 1:
            yield from self._names([each["name"] for each in subjects if each not in shown])
        if cause["advice"]:
            yield f"  {one_line(cause['advice'], 2000)}"

    def _names(self, names: Sequence[str]) -> Iterator[str]:
        yield from (f"  {one_line(name, MAX_NAME_LENGTH)}" for name in names[: self.names])
        if len(names) > self.names:
            yield f"  and {len(names) - self.names} more{self.rest}"

    def _output(self, text: str, *, whole: bool) -> Iterator[str]:
        """Shortens an output by its middle: some programs put the cause first, and some last."""
        lines = plain(text).strip("\n").splitlines()
        if not whole and (left_out := len(lines) - self.output_lines) > 1:
            start = self.output_lines // 2
            lines[start : start + left_out] = [f"… {left_out} more lines{self.rest}"]
        margin = "  " if whole else "  │ "  # a fix is there to be copied
        yield from (f"{margin}{line}".rstrip() for line in lines)

    def _edit(self, edit: EditView) -> Iterator[str]:
        """Sets the old lines beside the new. Where they do not fit, the old come above the new."""
        rows = [(plain(old), plain(new)) for old, new in edit["rows"]]
        left, right = (max(3, *(len(row[side]) for row in rows)) for side in (0, 1))
        room = self.width - len("    ") - len(" │ ")
        if left + right > room and room // 2 < MIN_COLUMN:
            for label, side, colour in (("old", 0, "red"), ("new", 1, "green")):
                for index, row in enumerate([row for row in rows if row[side]] or [("", "")]):
                    yield f"    {'' if index else label:3} │ {self._side(row[side], row, colour)}"
            return
        left = min(left, max(room // 2, room - right))
        yield self.paint(f"    {'old':{left}} │ new", dim=True)
        for row in rows:
            old, new = _wrapped(row[0], left), _wrapped(row[1], room - left)
            for index in range(max(len(old), len(new))):
                before, after = ("".join(side[index : index + 1]) for side in (old, new))
                yield f"    {self._side(before.ljust(left), row, 'red')} │ {self._side(after, row, 'green')}".rstrip()

    def _side(self, text: str, row: tuple[str, str], colour: str) -> str:
        return self.paint(text, colour) if text and row[0].strip() != row[1].strip() else text


def _wrapped(line: str, width: int) -> list[str]:
    return [line] if len(line) <= width else textwrap.wrap(line, width, subsequent_indent="  ", break_on_hyphens=False)
