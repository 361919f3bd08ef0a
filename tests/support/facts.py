"""Facts for the verbs, written in short: a report is a list of lines such as `failed tests/a.py::test_b[row]`."""

import re

from bondsmith.config.repo import RepoConfig
from bondsmith.facts import edits, runs
from bondsmith.facts.needs import ChangedFiles, Facts
from bondsmith.facts.results import GateResult, failures
from bondsmith.facts.results import TestResult as Result
from bondsmith.facts.scope import Commits, Repo, Scope
from bondsmith.verbs.conditions import judge, needs

FILE = "tests/test_a.py"
GATES = {"test": {"run": "pytest", "runner": "pytest", "timeout": 100, "flaky": ["test_flaky"]}}


def result_of(line):
    """The outcome defaults to passed, and the file to FILE. `broken FILE` is about a whole file."""
    outcome, place, row = re.fullmatch(r"(?:(failed|skipped|broken) ?)?(.*?)(?:\[(.*)\])?", line).groups()
    file, _, name = place.partition("::") if outcome == "broken" or "/" in place else (FILE, "", place)
    return Result(file=file, name=name, row=row or "", outcome=outcome or "passed", output=f"output of {place}")


def run(*lines, code=None, **more):
    tests = tuple(map(result_of, lines))
    code = int(any(test.outcome in ("failed", "broken") for test in tests)) if code is None else code
    usual = {"gate": "test", "tree": "", "host": "local", "folder": "f", "ending": "exited", "seconds": 1}
    return GateResult(**usual | {"exit_code": code, "tests": tests, "tail": "the tail"} | more)


def no_report(code=0, **more):
    return run(code=code, tests=None, report_problem="the Gate left no report", **more)


def ended(how):
    return no_report(ending=how, seconds=100).but(exit_code=None)


def written(place, body=None, **more):
    test = result_of(place)
    return edits.SourceTest(test.name, body or f"body of {test.name}", file=test.file, **more)


def canary(outcome="failed", result=None):
    own = (result_of(f"{outcome} test_0a1b".removeprefix("passed ")),) if outcome else ()
    return runs.CanaryRun(result or run(), own, (FILE,))


def verdict(condition, *, base=None, head=None, red=None, gates=GATES, allowed=(), merged=False, **given):
    """With no `head`, HEAD is the base. A dictionary gives each Gate a result of its own."""
    config = RepoConfig.model_validate({"gates": gates})
    repo = Repo(name="shop", origin="/shop", base_branch="main", config=config, config_source="")
    commits = Commits(base="base", head="head" if head else "base", start="base", records={"red": "red"}, merged=merged)
    commits = commits.but(withheld=given.get("withheld"), revealed=given.get("revealed", ()))
    scope = Scope(repos={"shop": repo}, commits={"shop": commits}, allowed=allowed)
    given |= {"base": base or run("test_old"), "head": head, "red": red or head}
    return judge(condition, scope, Facts({need: _fact(need, given) for need in needs([condition], scope)}))


def _fact(need, given):
    def at(commit):
        found = given[commit]
        return (found[need.gate] if isinstance(found, dict) else found).but(tree=commit, gate=need.gate)

    match need:
        case runs.AddedGates():
            return {}
        case runs.GateRun():
            return at(need.commit)
        case runs.BaselineRun():
            return runs.Baseline(at(need.commit), given.get("untested", False))
        case runs.OldTestsOnOldCode():
            return runs.Baseline(at(need.old), given.get("untested", False))
        case runs.GateRunAndBaseline() | runs.RunForFailure():
            return runs.RunAndBaseline(at(need.commit), runs.Baseline(at("base"), given.get("untested", False)))
        case runs.SkippedEitherWay():
            return frozenset(given.get("either_way", ()))
        case runs.WithBaseForms():
            return given.get("forms", runs.BaseFormRuns())
        case runs.RunForRed():
            return at("red")
        case runs.FailuresOnOldCode():
            failed = [result_of("broken")] if at("red").tests is None else failures(at("red").tests)
            return runs.ExplainedRun(at("red"), tuple((test, given["cause"]) for test in failed))
        case ChangedFiles():
            return given.get("files", (FILE,))
        case runs.OldTestsOnNewCode():
            return given.get("riding") or canary(result=given.get("old_on_new") or at("base"))
        case runs.CanaryWithNewTests():
            return given.get("narrowed", canary())
        case edits.EditedTests():
            return edits.Edits(given.get("was", ()), given.get("now", ()), frozenset(given.get("mixed", ())))
        case edits.ChangedTests(old="withheld"):
            return given.get("since_withheld", {})
        case edits.ChangedTests():
            return given.get("changed", {FILE: edits.Versions(FILE, FILE, "assert 1\n", "assert 2\n")})
        case edits.GainedImports():
            return given.get("imports", ())
