"""Fits a Flow to a repo: adds the Gates that it brings, and refuses what it needs and the repo lacks."""

from collections.abc import Iterable

from bondsmith.base.errors import BadInput, nearest
from bondsmith.config.repo import DETECTED
from bondsmith.facts.measures import DIFF
from bondsmith.facts.scope import Repo
from bondsmith.flow.resolved import Flow
from bondsmith.gates.repo_config import tree_of
from bondsmith.git.store import Store
from bondsmith.runners.complete import with_flow_gates
from bondsmith.runners.registry import runner_of


def with_gates_of(flow: Flow, repo: Repo, store: Store, commit: str) -> Repo:
    """It blocks. A repo that such a Gate `uses` gets the Gate too, and does not use itself."""
    if not flow.gates:
        return repo
    gates = {
        name: gate.but(uses=tuple(each for each in gate.uses if each != repo.name)) for name, gate in flow.gates.items()
    }
    return repo.but(config=with_flow_gates(repo.config, gates, f"the Flow {flow.name}", [tree_of(store, commit)]))


def refuse_unknown_measures(flow: Flow, repos: Iterable[Repo]) -> None:
    """Which numbers a Gate writes is known only once it has run, but not that there is no such Gate."""
    known = {DIFF, *(name for repo in repos for name in repo.config.gates)}
    for measure in flow.measures:
        if (gate := measure.partition(".")[0]) not in known:
            what = f"has the measure {measure!r}, and neither it nor a repo has a Gate {gate!r}"
            raise BadInput(what, where=f"the Flow {flow.name}", fix=nearest(gate, known))


def refuse_borrowing(flow: Flow, repo: Repo) -> None:
    """With no set-up, the tests of Python or JavaScript would go on passing with the versions that the user has."""
    runners = (runner_of(repo.config, gate) for gate in repo.config.test_gates)
    borrows = not repo.config.setup.run and any(each and each.program_folders for each in runners)
    if flow.installs and borrows and repo.config_source != DETECTED:
        what = (
            f"installs nothing, so the Flow {flow.name} would test {repo.name} with the dependencies that you have now"
        )
        raise BadInput(what, where=repo.config_source, fix='add a [setup], such as run = "npm ci"')
