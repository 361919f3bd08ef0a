"""Whether a Flow can start on what `init` was given."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from bondsmith.driver.plan import Plan
from bondsmith.driver.state import State
from bondsmith.errors import BadInput
from bondsmith.evidence.git.submodules import absent_submodules
from bondsmith.flow.actions import ACTIONS
from bondsmith.flow.prompts import Prompts
from bondsmith.proof.conditions import parse
from bondsmith.proof.tasks import parse_tasks
from bondsmith.proof.verb import Param
from bondsmith.store.home import Home
from bondsmith.supervisor.context import Caller, stores_of
from bondsmith.userfiles import read_text


async def check_fitness(plan: Plan, documents: Mapping[str, Path], caller: Caller) -> None:
    for name in {phase.tasks for phase in plan.flow.phases if phase.each}:
        for path in (path for given, path in documents.items() if given.casefold() == name.casefold()):
            if path.name != name:
                raise BadInput(f"the Task graph must be named {name}", where=path, fix="rename the file")
            parse_tasks(read_text(path), path, list(plan.repos))
    if plan.issue:
        from bondsmith.forges.issues import locate

        await locate(plan.issue, {name: repo.origin for name, repo in plan.repos.items()}, caller.settings, caller.env)
    elif not documents and not plan.brief.strip():
        _require_something_to_do(plan)


def _require_something_to_do(plan: Plan) -> None:
    step = next((step for step in plan.flow.steps if step.crew or step.action), None)
    if not step or (step.crew and step.crew[0].interactive):
        return
    if step.action and "issue.md" in ACTIONS[step.action].writes:
        raise BadInput(f"the Flow {plan.flow.name!r} starts from an issue", fix="add --issue NUMBER_OR_URL")
    used = Prompts.of(plan.flow.prompts).variables_in(step.crew[0].prompt) if step.crew else set()
    if used & {"brief", "task"}:
        fix = 'say what to do with --brief "...", or give a Task graph with --doc tasks.json'
        raise BadInput(f"the Flow {plan.flow.name!r} has nothing to work from", fix=fix)


def warnings(home: Home, state: State) -> Iterator[str]:
    """What is likely to hold a Step."""
    plan = state.plan
    for name, store in stores_of(home, state).items():
        for path in absent_submodules(store, state.bases[name]):
            yield f"the submodule {path} of {name} could not be fetched, so it stays empty"
    texts = [text for step in plan.flow.steps for text in (*step.pre, *(t for group in step.post for t in group.post))]
    for selector in dict.fromkeys(gate for text in texts for gate in parse(text).args_of(Param.GATE)):
        for repo in plan.repos.values():
            if not repo.config.select(selector):
                yield f"the Flow checks {selector}, and {repo.name} has no such Gate in {repo.config_source}"
