"""JUnit XML, in the dialects that runners write."""

import io
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import zip_longest
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from bondsmith.facts.results import Outcome
from bondsmith.runners.port import UnusableReport
from bondsmith.runners.report_files import FILE_MARK
from bondsmith.runners.reports.cases import MAX_CASES, Case

MAX_DEPTH = 100
_FIX = 'have the runner write JUnit XML to "$BONDSMITH_REPORT", and nothing else write there'
_FIX_OF_A_FILE = "make the Gate's `report` match only JUnit files"
_CUT_SHORT = "the report is cut short: the runner must run to its end, with room on the disk"
_ENDS_EARLY = (3, 5, 6, 20)  # expat's codes: no element found, unclosed token, partial character, unclosed CDATA


def is_xml(report: bytes) -> bool:
    return report.startswith(FILE_MARK) or report.removeprefix(BOM_UTF8).lstrip().startswith(b"<")


def read_junit(report: bytes) -> list[Case]:
    if not report.startswith(FILE_MARK):
        return _read_file(report, _FIX)
    parts, cases = report.split(FILE_MARK)[1:], list[Case]()
    for name, content in zip_longest(parts[::2], parts[1::2], fillvalue=b""):
        try:
            cases += _read_file(content, _FIX_OF_A_FILE)
        except UnusableReport as problem:
            raise UnusableReport(f"in {name[:200].decode(errors='replace')}, {problem}") from None
    return cases


def _read_file(report: bytes, fix: str) -> list[Case]:
    try:
        return list(_cases(report.lstrip(b" \t\r\n"), fix))
    except DefusedXmlException:
        raise UnusableReport(f"the report declares XML entities, which are not expanded: {fix}") from None
    except (ParseError, LookupError, ValueError) as error:
        cut_short = isinstance(error, ParseError) and error.code in _ENDS_EARLY
        raise UnusableReport(_CUT_SHORT if cut_short else f"the report is not XML ({error}): {fix}") from None


def _cases(report: bytes, fix: str) -> Iterator[Case]:
    around: list[Element] = []
    for count, (event, element) in enumerate(iterparse(io.BytesIO(report), events=("start", "end"))):
        if event == "start":
            _check(element, len(around), count, fix)
            around.append(element)
        elif around.pop().tag == "testcase":
            yield _case(element, [each for each in around if each.tag == "testsuite"])
            element.clear()


def _check(element: Element, depth: int, count: int, fix: str) -> None:
    if not depth and element.tag not in ("testsuites", "testsuite"):
        raise UnusableReport(f"the report is XML, but its root is <{element.tag[:40]}>: {fix}")
    if depth > MAX_DEPTH or count > 4 * MAX_CASES:
        raise UnusableReport(f"the report has over {MAX_DEPTH} levels or {2 * MAX_CASES:,} elements: split the Gate")


def _case(element: Element, suites: list[Element]) -> Case:
    if not (name := element.get("name")):
        raise UnusableReport(_CUT_SHORT)  # what pytest writes for a test that told it to exit
    file = next((path for each in (element, *reversed(suites)) if (path := each.get("file"))), "")
    outcome, output = _outcome(element)
    return Case(
        file, (*(suite.get("name", "") for suite in suites), name), outcome, output, element.get("classname", "")
    )


def _outcome(element: Element) -> tuple[Outcome, str]:
    skips, faults = element.findall("skipped"), [*element.findall("failure"), *element.findall("error")]
    if faults and not any(skip.get("type") == "todo" for skip in skips):
        return "failed", "\n".join((fault.text or "").strip() or fault.get("message", "") for fault in faults)
    if skips or element.get("status", "").lower() in ("notrun", "skipped", "disabled"):
        return "skipped", skips[0].get("message", "") if skips else ""
    return "passed", ""
