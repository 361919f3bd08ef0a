"""What one run of a Gate on one tree gave."""

from typing import Literal

from bondsmith.contract import Contract

Outcome = Literal["passed", "failed", "skipped", "broken"]  # broken: its file did not import or compile
SEPARATOR = "::"  # between a test and the classes, suites or modules around it, for every runner
DOCTEST = f"doctest{SEPARATOR}"  # starts the name of a doctest


class TestResult(Contract):
    file: str  # from the repo's root; a folder where the runner knows only the package; empty when unknown
    name: str  # the function, with the classes or suites around it; empty when the whole file is meant
    row: str = ""  # the parameter row or subtest
    outcome: Outcome
    output: str = ""


class GateResult(Contract):
    format: Literal[1] = 1
    gate: str
    tree: str
    host: str
    folder: str  # under the home; holds result.json and output.log
    ending: Literal["exited", "timeout", "signalled", "no_program", "setup_failed"]
    exit_code: int | None
    seconds: float
    tests: tuple[TestResult, ...] | None = None  # None: no usable report, and `report_problem` says why
    report_problem: str = ""
    touched: tuple[str, ...] = ()  # the files that it changed or added as it ran, less caches
    tail: str = ""  # the end of its output
    flaky: bool = False  # this tree has both failed and passed
