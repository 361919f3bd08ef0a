"""Whether a Gate also passes with its scripts and its linters' config as they were before the change."""

from bondsmith.base.text import named, paragraphs
from bondsmith.facts.results import TestFunction
from bondsmith.facts.runs import BaseFormRun
from bondsmith.facts.selector import TestSelector
from bondsmith.verbs.rules.evidence import diffs_of, listed
from bondsmith.verbs.rules.gate_runs import FAILING, passed
from bondsmith.verbs.verdict import Verdict, to_allow

_ADVICE = "A change has no say in how it is judged, so the code must also pass without its edit of:"


def base_form_fault(run: BaseFormRun, allowed: TestSelector, *, reports: bool) -> Verdict | None:
    """Returns the failed Verdict on a run, unless it passed or says nothing about the change."""
    verdict = passed(run.runs, allowed, reports=reports, in_words=True)
    if verdict.holds or (run.earlier and not passed(run.earlier, allowed, reports=reports).holds):
        return None
    baseline = run.runs.baseline
    if baseline and baseline.untested and baseline.result.tests is None and run.runs.result.tests is None:
        return None  # the change brings the first test, and the old script started no runner
    return held_without_edits(run, verdict.found.removeprefix("could not check: "), verdict.evidence)


def held_without_edits(run: BaseFormRun, found: str, evidence: str) -> Verdict:
    diffs = diffs_of([TestFunction(path, "") for path in run.files], run.files)
    return FAILING.but(
        found=f"without the edit of {named(run.files)}: {found}",
        evidence=paragraphs(listed(_ADVICE, list(run.files)), evidence, diffs),
        allow=to_allow(run.files),
    ).because("gate_edit", f"the Gate {run.runs.result.gate} passes only with the change's edit of {named(run.files)}")
