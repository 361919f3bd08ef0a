"""Puts tests and their output into the bounded text of a Verdict."""

from collections import Counter
from collections.abc import Sequence

from bondsmith.base.text import paragraphs
from bondsmith.facts.results import GateResult, TestResult, id_of

MAX_LINES = 50
MAX_OUTPUTS = 8
MAX_OUTPUT_LENGTH = 2000
_ENDINGS = {
    "timeout": "a timeout",
    "signalled": "killed by a signal",
    "no_program": "a missing program",
    "setup_failed": "a failed set-up",
}


def listed(heading: str, things: Sequence[object]) -> str:
    lines = [heading, *(f"  {thing}" for thing in things[:MAX_LINES])]
    if len(things) > MAX_LINES:
        lines.append(f"  and {len(things) - MAX_LINES} more")
    return "\n".join(lines) if things else ""


def ending_of(result: GateResult) -> str:
    how = _ENDINGS.get(result.ending, f"exit {result.exit_code}")
    return f"{how} after {result.seconds:.0f} s" if result.ending == "timeout" else how


def summary(result: GateResult) -> str:
    outcomes = Counter(test.outcome for test in result.tests or ())
    counts = ", ".join(
        f"{outcomes[each]} {each}" for each in ("passed", "failed", "broken", "skipped") if outcomes[each]
    )
    text = counts if counts and result.ending == "exited" else ending_of(result)
    return f"{text} (flaky)" if result.flaky else text


def outputs(tests: Sequence[TestResult]) -> str:
    shown = [f"{test.outcome.upper()} {id_of(test)}\n{_ends(test.output)}".rstrip() for test in tests[:MAX_OUTPUTS]]
    return paragraphs(*shown, listed("Also:", [id_of(test) for test in tests[MAX_OUTPUTS:]]))


def output_of(result: GateResult) -> str:
    tail = result.tail.strip()[-MAX_OUTPUT_LENGTH:]
    return f"The end of the output of the Gate {result.gate}:\n{tail}" if tail else ""


def _ends(text: str) -> str:
    """Keeps both ends of a long text: some runners put the cause first, and some last."""
    half = MAX_OUTPUT_LENGTH // 2
    return text if len(text) <= MAX_OUTPUT_LENGTH else f"{text[:half]}\n…\n{text[-half:]}"
