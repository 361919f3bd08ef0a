"""Writes the bounded text of a Verdict's evidence: tests, their output, and the hunks that changed them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from difflib import unified_diff
from operator import attrgetter

from bondsmith.base.text import both_ends, counted, named, paragraphs, storable
from bondsmith.facts.edits import Versions
from bondsmith.facts.results import GateResult, TestFunction, TestResult, function_of, id_of
from bondsmith.verbs.details import MAX_NAMED, Note, NoteKind, Problem
from bondsmith.verbs.rules.edited_lines import span

MAX_LINES = 50
MAX_OUTPUTS = 8
MAX_OUTPUT_LENGTH = 2000
MAX_DIFFS = 5
MAX_DIFF_LENGTH = 4000
_OUTCOMES = ("passed", "failed", "broken", "skipped")
_ENDINGS = {
    "timeout": "a timeout",
    "signalled": "killed by a signal",
    "no_program": "a missing program",
    "setup_failed": "a failed set-up",
}
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


def listed(heading: str, things: Sequence[object]) -> str:
    lines = [heading, *(f"  {thing}" for thing in things[:MAX_LINES])]
    if len(things) > MAX_LINES:
        lines.append(f"  and {len(things) - MAX_LINES} more")
    return "\n".join(lines) if things else ""


def ending_of(result: GateResult) -> str:
    how = _ENDINGS.get(result.ending, f"exit {result.exit_code}")
    return f"{how} after {result.seconds:.0f} s" if result.ending == "timeout" else how


def summary(result: GateResult) -> str:
    has_results = result.ending == "exited" and result.tests is not None
    text = _counts(result.tests or ()) if has_results else ""
    text = _of_a_part(result) if has_results and result.files is not None else text or ending_of(result)
    if result.rewritten:
        text += " (with probes or a mutant)"
    if result.cleared:
        text += " (run again alone)"
    return f"{text} (flaky)" if result.flaky or result.unsteady else text


def _counts(tests: Iterable[TestResult]) -> str:
    outcomes = Counter[str](map(attrgetter("outcome"), tests))
    return ", ".join(f"{outcomes[each]} {each}" for each in _OUTCOMES if outcomes[each])


def _of_a_part(result: GateResult) -> str:
    """Tells what the run itself gave apart from what it only listed, or has from another run."""
    files, tests = frozenset(result.files or ()), result.tests or ()
    own = _counts(test for test in tests if test.file in files or test.outcome == "broken")
    parts = [f"{own}, in {counted(len(files), 'file')}"] if own else []
    if result.rest_from:
        others = _counts(test for test in tests if test.file not in files and test.outcome != "broken")
        parts += [f"{others} in the whole run"] if others else []
    elif result.listed:
        parts.append(f"{len(result.listed)} listed")
    return "; ".join(parts) or "none run"


def outputs(tests: Sequence[TestResult]) -> str:
    shown = [
        f"{test.outcome.upper()} {id_of(test)}\n{both_ends(test.output, MAX_OUTPUT_LENGTH)}".rstrip()
        for test in tests[:MAX_OUTPUTS]
    ]
    return paragraphs(*shown, listed("Also:", [id_of(test) for test in tests[MAX_OUTPUTS:]]))


def failing_tests(tests: Sequence[TestResult], what: str = "fails") -> list[Problem]:
    """Returns a Problem for each function or file among these failures, with the output of the first few."""
    rows: dict[TestFunction, list[TestResult]] = {}
    for test in tests:
        rows.setdefault(function_of(test), []).append(test)
    return [
        Problem(
            "fails" if function.name else "unloaded",
            what if function.name else "does not import or compile",
            storable(function),
            _output_of_rows(own) if index < MAX_OUTPUTS else "",
        )
        for index, (function, own) in enumerate(list(rows.items())[:MAX_NAMED])
    ]


def _output_of_rows(rows: Sequence[TestResult]) -> str:
    """Returns the output of one test. Of several failed rows, it is the first one's."""
    names = named(f"[{each.row}]" for each in rows if each.row)
    shown = next((each for each in rows if each.row and each.output), rows[0])
    return storable("\n".join(filter(None, (names and f"In {names}:", both_ends(shown.output, MAX_OUTPUT_LENGTH)))))


def noted(kind: NoteKind, things: Iterable[object]) -> tuple[Note, ...]:
    """Returns a Note that names these, or none if there is nothing to name."""
    names = tuple(dict.fromkeys(map(storable, things)))
    return (Note(kind, len(names), names[:MAX_NAMED]),) if names else ()


def output_of(result: GateResult) -> str:
    tail = result.tail.strip()[-MAX_OUTPUT_LENGTH:]
    return f"The end of the output of the Gate {result.gate}:\n{tail}" if tail else ""


def diffs_of(tests: Sequence[TestFunction], changed: Mapping[str, Versions]) -> str:
    """Returns the hunks that touch these tests. Where none does, it returns the changes to data, helpers and config."""
    files = [file for file in dict.fromkeys(test.file for test in tests) if file in changed][:MAX_DIFFS]
    touching = (_diff(changed[file], [test.title for test in tests if test.file == file]) for file in files)
    others_first = sorted(changed, key=lambda file: file in files)
    return paragraphs(*touching) or paragraphs(*(_diff(changed[file], [""]) for file in others_first[:MAX_DIFFS]))


def _diff(versions: Versions, titles: Sequence[str]) -> str:
    """Returns the hunks of a file that touch these tests. The empty title stands for the whole file."""
    old, new = versions.old.splitlines(), versions.new.splitlines()
    spans = [{line for title in titles for line in span(side, title)} for side in (old, new)]
    all_hunks = re.split(r"\n(?=@@ )", "\n".join(unified_diff(old, new, n=2, lineterm="")))[1:]
    hunks = [hunk for hunk in all_hunks if "" in titles or _touches(hunk, *spans)]
    if not hunks:
        return f"{versions.new_path} changed" if "" in titles else ""
    diff = "\n".join([f"--- a/{versions.old_path}", f"+++ b/{versions.new_path}", *hunks])
    return diff if len(diff) <= MAX_DIFF_LENGTH else f"{diff[:MAX_DIFF_LENGTH]}\n…"


def _touches(hunk: str, old: set[int], new: set[int]) -> bool:
    old_start, old_count, new_start, new_count = (int(each or 1) for each in _HUNK.findall(hunk)[0])
    return bool(old & {*range(old_start, old_start + old_count)} or new & {*range(new_start, new_start + new_count)})
