"""Says that a Gate could not check a change for want of something of the user's, and which lines supply it."""

import json
import shlex
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from bondsmith.base.text import both_ends, counted, named, paragraphs
from bondsmith.config.repo import CONFIG_PATH, DETECTED
from bondsmith.facts.results import (
    GateResult,
    TestFunction,
    TestResult,
    failures,
    function_of,
    functions_of,
    id_of,
    passes,
)
from bondsmith.facts.runs import RETURNS_EARLY, Baseline, Lack
from bondsmith.facts.scope import Repo
from bondsmith.facts.selector import TestSelector
from bondsmith.verbs.rules.evidence import outputs
from bondsmith.verbs.rules.gate_runs import FAILING, now_passing
from bondsmith.verbs.verdict import Verdict

MAX_OUTPUT_CHARS = 1000
_WHAT = {
    "variable": "{}, which is withheld as a secret",
    "token": "{}, the forge's token, which no Gate gets",
    "file": "{}, which git ignores",
    "built": "{}, which is not built there",
    "submodule": "the submodule {}, which could not be fetched",
    "package": "the package {}, which the base lists and is not installed",
}
Tables = dict[str, dict[str, str]]  # the lines of a config, by table and key


def unchecked(baseline: Baseline, head: GateResult, repo: Repo, allowed: TestSelector) -> Verdict | None:
    """Returns "could not check" if some of the baseline's tests are kept from passing, and the user has not said so."""
    gate, lacks = baseline.result.gate, []
    accepted = repo.config.tests_of(gate).skip_without if baseline.lacks else ()
    at_head = set(functions_of(head.tests)) if baseline.lacks and allowed.words else set()
    for lack in baseline.lacks:
        # Old tests need their package even where the change drops it.
        needing = lack.tests if lack.kind == "package" else _still(lack.tests, head)
        tests = [test for test in needing if not _is_allowed(test, at_head, allowed)]
        if tests := failures(tests) if lack.name in accepted else tests:
            lacks.append(replace(lack, tests=tuple(tests)))
    if not lacks:
        return None
    found = "; ".join(f"{_effect(lack.tests)} without {_WHAT[lack.kind].format(lack.name)}" for lack in lacks)
    failed = failures(dict.fromkeys(test for lack in lacks for test in lack.tests))
    evidence = paragraphs(*_fixes(lacks, baseline.result, repo), both_ends(outputs(failed[:1]), MAX_OUTPUT_CHARS))
    verdict = FAILING.but(found=f"could not check: {found}", evidence=evidence, fault="environment")
    return verdict.because("environment", found)


def accepted_skips(baseline: Baseline | None, head: GateResult, repo: Repo) -> list[str]:
    """Names each test that is skipped for want of something that the config lists under `skip_without`."""
    if not (baseline and baseline.lacks):
        return []
    lacks = [lack for lack in baseline.lacks if lack.name in repo.config.tests_of(head.gate).skip_without]
    skipped = ((lack, test) for lack in lacks for test in _still(lack.tests, head) if test.outcome == "skipped")
    return list(dict.fromkeys(f"{function_of(test)} without {lack.name}" for lack, test in skipped))


def _is_allowed(test: TestResult, at_head: Container[TestFunction], allowed: TestSelector) -> bool:
    """To allow a test is to let it fail or go. That does not accept its skip."""
    return allowed.test(test) and not (test.outcome == "skipped" and function_of(test) in at_head)


def _still(tests: Sequence[TestResult], head: GateResult) -> list[TestResult]:
    """Leaves out the tests that the change has freed of their need."""
    whole = [test for test in tests if not (test.file or test.name)]
    shown = [test for test in tests if test not in whole and test.output != RETURNS_EARLY]
    freed = set(now_passing(shown, passes(head.tests), head))
    return [test for test in tests if test not in freed and not (test in whole and head.passed)]


def _effect(tests: Sequence[TestResult]) -> str:
    if not any(test.file or test.name for test in tests):
        return "the Gate fails"
    how = "fail" if len(failures(tests)) == len(tests) else "fail or skip" if failures(tests) else "skip"
    if len(tests) == 1:
        return f"{id_of(tests[0])} {how}s in the Gate"
    return f"{counted(len(tests), 'test')} ({named(map(id_of, tests))}) {how} in the Gate"


def _fixes(lacks: Sequence[Lack], result: GateResult, repo: Repo) -> Iterator[str]:
    is_committed = repo.config_source.startswith(f"{CONFIG_PATH} at ")
    file = CONFIG_PATH if is_committed or repo.config_source == DETECTED else repo.config_source
    if paths := [f":/{lack.name}" for lack in lacks if lack.kind == "submodule"]:  # from any folder
        yield f"fix: fetch it in your checkout:\ngit submodule update --init --recursive -- {shlex.join(paths)}"
    if packages := [lack.name for lack in lacks if lack.kind == "package"]:
        yield f"fix: install it where your tests run, as with:\npython -m pip install {shlex.join(packages)}"
    for lack in (lack for lack in lacks if lack.kind == "built" and not lack.command):
        yield f"fix: give the Gate {result.gate} a `before` that builds {lack.name}, in {file}."
    for lack in (lack for lack in lacks if lack.kind == "token"):
        yield f"fix: have the tests read a token of their own from a variable other than {lack.name}."
    supplied = _supplying(lacks, result, repo)
    if supplied:
        yield f"fix: put this in {file}:\n{_text(supplied)}"
    if skips := [lack.name for lack in lacks if not failures(lack.tests)]:
        own = repo.config.gates[result.gate].skip_without
        line = {"skip_without": _toml([*repo.config.tests_of(result.gate).skip_without, *skips])}
        lines = _text({f"gates.{result.gate}" if own else "tests": line})
        yield f"Or accept the skip, which the proof will show, with this in {file}:\n{lines}"
    if (supplied or skips) and repo.config_source != DETECTED:
        yield "Where the file has such a heading or key already, put the line under it or in its place."
    if (supplied or skips) and is_committed:
        yield f"The base's copy of the file counts: commit it there, or give `check` the option --config {file}"


def _supplying(lacks: Sequence[Lack], result: GateResult, repo: Repo) -> Tables:
    """Returns the whole new value of each key that has to change."""
    gate, setup, own = repo.config.gates[result.gate], repo.config.setup, f"gates.{result.gate}"
    tables: Tables = {own: {}, "setup": {}}
    if variables := {lack.name: f"${lack.name}" for lack in lacks if lack.kind == "variable"}:
        place, env = ("setup", setup.env) if result.report_problem == "the set-up failed" else (own, gate.env)
        pairs = ", ".join(f"{key} = {_toml(each)}" for key, each in (env | variables).items())
        tables[place]["env"] = f"{{ {pairs} }}"
    if builds := [lack.command for lack in lacks if lack.command]:
        tables[own]["before"] = _toml(" && ".join(dict.fromkeys([*filter(None, [gate.before]), *builds])))
    if files := [lack.name for lack in lacks if lack.kind == "file"]:
        tables["setup"]["copy"] = _toml([*setup.copied, *files])
    return {name: lines for name, lines in tables.items() if lines}


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _text(tables: Tables) -> str:
    lines = ([f"[{name}]", *(f"{key} = {value}" for key, value in keys.items())] for name, keys in tables.items())
    return "\n".join(line for each in lines for line in each)
