"""What a proof of `check` claims. It is a module of its own, since most checks write none and so need not load that."""

from bondsmith.check.check import CheckResult
from bondsmith.proof.statement import Predicate, ProvenStep, proven_repo


def predicate_of(checked: CheckResult) -> Predicate:
    change = checked.change
    used = {name: proven_repo(change.siblings.repos[name], head, head) for name, head in change.siblings.heads.items()}
    return Predicate(
        flow=checked.request.flow,
        holds=all(verdict.holds for verdict in checked.verdicts),
        repos={change.repo.name: proven_repo(change.repo, change.commits.base, change.commits.head), **used},
        steps=(ProvenStep.of("", "check", change.scope, checked.verdicts, change.scope.repos),),
    )
