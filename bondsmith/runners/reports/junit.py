"""JUnit XML, in the dialects that runners write."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple
from xml.parsers import expat

from bondsmith.facts.results import Outcome
from bondsmith.runners.port import UnusableReport
from bondsmith.runners.report_files import FILE_MARK
from bondsmith.runners.reports.cases import MAX_LINES, Case

MAX_DEPTH = 100
_FIX = 'have the runner write JUnit XML to "$BONDSMITH_REPORT", and nothing else write there'
_FIX_OF_A_FILE = "make the Gate's `report` match only JUnit files"
_CUT_SHORT = "the report is cut short: the runner must run to its end, with room on the disk"
_TOO_LARGE = f"the report has over {MAX_DEPTH} levels or {MAX_LINES:,} elements: split the Gate"
_PART = re.compile(b"%s([^%s]*)" % (FILE_MARK, FILE_MARK))
_PART_BYTES = 2**18
_DETAILS = frozenset({"failure", "error", "skipped"})
_PASSED: tuple[Outcome, str] = ("passed", "")
_ENDS_EARLY = (3, 5, 6, 20)  # expat's codes: no element found, unclosed token, partial character, unclosed CDATA


def is_xml(report: bytes) -> bool:
    return report.startswith(FILE_MARK) or report.removeprefix(BOM_UTF8).lstrip().startswith(b"<")


def read_junit(report: bytes) -> Iterator[Case]:
    return _read_files(report) if report.startswith(FILE_MARK) else _read_file(report, _FIX)


def _read_files(report: bytes) -> Iterator[Case]:
    parts = (found[1] for found in _PART.finditer(report))
    for name, content in zip_longest(parts, parts, fillvalue=b""):
        try:
            yield from _read_file(content, _FIX_OF_A_FILE)
        except UnusableReport as problem:
            raise UnusableReport(f"in {name[:200].decode(errors='replace')}, {problem}") from None


def _read_file(report: bytes, fix: str) -> Iterator[Case]:
    report, reader = report.lstrip(b" \t\r\n"), _Reader(fix)
    try:
        for start in range(0, len(report) + 1, _PART_BYTES):
            yield from reader.feed(report[start : start + _PART_BYTES])
    except (expat.ExpatError, LookupError, ValueError) as error:
        cut_short = isinstance(error, expat.ExpatError) and error.code in _ENDS_EARLY
        raise UnusableReport(_CUT_SHORT if cut_short else f"the report is not XML ({error}): {fix}") from None


class _Detail(NamedTuple):
    """An element in a test's that tells its outcome."""

    tag: str
    attributes: dict[str, str]
    text: list[str]  # as far as its first child


class _Reader:
    """Makes a Case of each test as it is parsed. To build the elements would take as long as all the rest."""

    def __init__(self, fix: str) -> None:
        self._fix, self._count, self._cases = fix, 0, list[Case]()
        self._open: list[tuple[str, dict[str, str], list[_Detail]]] = []  # from the root inwards
        self._suites: list[tuple[tuple[str, ...], str]] = [((), "")]  # of each that is open, the titles and the file
        self._text: list[str] | None = None  # where the text that comes now belongs
        self._parser = parser = expat.ParserCreate(namespace_separator="}")
        parser.StartElementHandler, parser.EndElementHandler = self._start_root, self._end
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._refuse_entity
        parser.buffer_text = True

    def feed(self, part: bytes) -> list[Case]:
        """Returns the tests that end in this part. One that is shorter than the others is the last."""
        self._cases = []
        self._parser.Parse(part, is_last := len(part) < _PART_BYTES)
        if is_last:
            del self._parser  # it refers to this reader, so neither would be freed soon
        return self._cases

    def _refuse_entity(self, *details: object) -> None:
        raise UnusableReport(f"the report declares XML entities, which are not expanded: {self._fix}")

    def _start_root(self, tag: str, attributes: dict[str, str]) -> None:
        if tag not in ("testsuites", "testsuite"):
            name = f"{{{tag}" if "}" in tag else tag
            raise UnusableReport(f"the report is XML, but its root is <{name[:40]}>: {self._fix}")
        self._parser.StartElementHandler = self._start
        self._start(tag, attributes)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._count += 1
        if len(self._open) > MAX_DEPTH or self._count > MAX_LINES:
            raise UnusableReport(_TOO_LARGE)
        if self._text is not None:
            self._collect_text(None)
        if tag == "testsuite":
            titles, file = self._suites[-1]
            self._suites.append(((*titles, attributes.get("name", "")), attributes.get("file") or file))
        elif tag in _DETAILS:
            self._open[-1][2].append(detail := _Detail(tag, attributes, []))
            self._collect_text(detail.text)
        self._open.append((tag, attributes, []))

    def _end(self, tag: str) -> None:
        _, attributes, details = self._open.pop()
        if self._text is not None:
            self._collect_text(None)
        if tag == "testcase":
            if not (name := attributes.get("name")):
                raise UnusableReport(_CUT_SHORT)  # what pytest writes for a test that told it to exit
            titles, file = self._suites[-1]
            outcome, output = _outcome(attributes, details) if details or "status" in attributes else _PASSED
            file, group = attributes.get("file") or file, attributes.get("classname", "")
            self._cases.append(Case(file, (*titles, name), outcome, output, group))
        elif tag == "testsuite":
            self._suites.pop()

    def _collect_text(self, text: list[str] | None) -> None:
        self._text, self._parser.CharacterDataHandler = text, None if text is None else text.append


def _outcome(attributes: dict[str, str], details: list[_Detail]) -> tuple[Outcome, str]:
    skips = [each.attributes for each in details if each.tag == "skipped"]
    faults = [each for tag in ("failure", "error") for each in details if each.tag == tag]
    if faults and not any(skip.get("type") == "todo" for skip in skips):
        return "failed", "\n".join("".join(each.text).strip() or each.attributes.get("message", "") for each in faults)
    if skips or attributes.get("status", "").lower() in ("notrun", "skipped", "disabled"):
        return "skipped", skips[0].get("message", "") if skips else ""
    return _PASSED
