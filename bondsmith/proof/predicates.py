"""Builds what a proof says from a Feature's event log and evidence."""

from bondsmith.base.errors import BadInput, EnvironmentFailed
from bondsmith.facts.scope import Repo
from bondsmith.home.journal import load_evidence, load_state
from bondsmith.home.paths import VERDICTS, FeatureFolder, Home
from bondsmith.proof.statement import Predicate, ProvenStep, proven_repo
from bondsmith.views import status, steps

_JUDGED = ("passed", "held", "waiting")


def of_feature(home: Home, name: str) -> Predicate:
    """Takes the last attempt of each Step that was judged. The proof holds only if no Phase is left half done."""
    folder = home.feature(name)
    state = load_state(home, folder)
    if not (judged := judged_steps(home, folder, state.plan.repos)):
        what = "no Step has been judged yet, so there is nothing to prove"
        raise BadInput(what, where=name, fix=f"bondsmith start {name}")
    repos = state.plan.repos
    return Predicate(
        feature=name,
        flow=state.plan.flow.name,
        holds=state.status in ("ready", "done") and all(each.holds for step in judged for each in step.conditions),
        repos={each: proven_repo(repo, state.bases[each], state.heads[each]) for each, repo in repos.items()},
        decisions=state.decisions,
        steps=tuple(judged),
    )


def judged_steps(home: Home, folder: FeatureFolder, repos: dict[str, Repo]) -> list[ProvenStep]:
    now, events = status.history(home, folder)
    rows = [row for row in steps.fold(now.plan(), events) if row["state"] in _JUDGED and row["conditions"]]
    return [_proven(folder, row, repos) for row in rows]


def _proven(folder: FeatureFolder, row: steps.StepView, repos: dict[str, Repo]) -> ProvenStep:
    """Reads an attempt's evidence. That is not sealed, so it must agree with the event log, which is."""
    attempt = folder.attempts / steps.attempt_path(row)
    evidence = load_evidence(attempt)
    logged = [(each["condition"], each["holds"]) for each in row["conditions"]]
    if not evidence or [(each.condition, each.holds) for each in evidence.verdicts] != logged:
        fix = "prove the Feature's branch afresh, with `bondsmith check --proof FILE` in a clone that has it"
        raise EnvironmentFailed("is missing, or differs from the event log", where=attempt / VERDICTS, fix=fix)
    return ProvenStep.of(row["phase"], row["step"], evidence.scope, evidence.verdicts, repos)
