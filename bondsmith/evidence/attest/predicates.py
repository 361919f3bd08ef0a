"""What a proof says, from a Feature or from a `check`."""

from bondsmith.errors import BadInput, EnvironmentFailed
from bondsmith.evidence.attest.statement import Predicate, ProvenStep, proven_repo
from bondsmith.evidence.check.checking import Checked
from bondsmith.proof.scope import Repo
from bondsmith.store import steps, views
from bondsmith.store.home import FeatureFolder, Home
from bondsmith.store.state import load_evidence, load_state

_JUDGED = ("passed", "held", "waiting")


def of_check(checked: Checked) -> Predicate:
    change = checked.change
    return Predicate(
        flow=checked.request.flow,
        holds=all(verdict.holds for verdict in checked.verdicts),
        repos={change.repo.name: proven_repo(change.repo, change.commits.base, change.commits.head)},
        steps=(ProvenStep.of("", "check", change.scope, checked.verdicts, change.scope.repos),),
    )


def of_feature(home: Home, name: str) -> Predicate:
    """The last attempt of each Step that was judged. It holds only when no Phase is left half done."""
    folder = home.feature(name)
    state = load_state(home, folder)
    if not (judged := judged_steps(home, folder, state.plan.repos)):
        raise BadInput(
            "no Step has been judged yet, so there is nothing to prove", where=name, fix=f"bondsmith start {name}"
        )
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
    now, events = views.history(home, folder)
    rows = [row for row in steps.fold(now.plan(), events) if row["state"] in _JUDGED and row["conditions"]]
    return [_proven(folder, row, repos) for row in rows]


def _proven(folder: FeatureFolder, row: steps.Row, repos: dict[str, Repo]) -> ProvenStep:
    """The event log is sealed and the evidence is not, so the two must agree before anything is signed."""
    attempt = folder.attempts / steps.attempt_path(row)
    evidence = load_evidence(attempt)
    logged = [(each["condition"], each["holds"]) for each in row["conditions"]]
    if not evidence or [(each.condition, each.holds) for each in evidence.verdicts] != logged:
        fix = "prove the Feature's branch afresh, with `bondsmith check --proof FILE` in a clone that has it"
        raise EnvironmentFailed("is missing, or differs from the event log", where=attempt / steps.VERDICTS, fix=fix)
    return ProvenStep.of(row["phase"], row["step"], evidence.scope, evidence.verdicts, repos)
