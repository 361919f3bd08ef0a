"""Whether a Flow can start on what `init` was given."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from bondsmith.driver.plan import Plan
from bondsmith.errors import BadInput
from bondsmith.flow.actions import ACTIONS
from bondsmith.flow.prompts import Prompts
from bondsmith.proof.conditions import parse
from bondsmith.proof.tasks import parse_tasks
from bondsmith.proof.verb import Param
from bondsmith.supervisor.context import Caller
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
    elif not documents:
        _require_something_to_do(plan)


def _require_something_to_do(plan: Plan) -> None:
    step = next((step for step in plan.flow.steps if step.crew or step.action), None)
    if step and step.action and "issue.md" in ACTIONS[step.action].writes and not plan.brief.strip():
        raise BadInput(f"the Flow {plan.flow.name!r} starts from an issue", fix="add --issue NUMBER_OR_URL")
    if step and step.crew and not step.crew[0].interactive and not plan.brief.strip():
        if {"brief", "task"} & Prompts.of(plan.flow.prompts).variables_in(step.crew[0].prompt):
            fix = 'say what to do with --brief "...", or give a Task graph with --doc tasks.json'
            raise BadInput(f"the Flow {plan.flow.name!r} has nothing to work from", fix=fix)


def warnings(plan: Plan) -> Iterator[str]:
    """What will hold a Step, unless the repo's config changes first."""
    texts = [text for step in plan.flow.steps for text in (*step.pre, *(t for group in step.post for t in group.post))]
    for selector in dict.fromkeys(gate for text in texts for gate in parse(text).args_of(Param.GATE)):
        for repo in plan.repos.values():
            if not repo.config.select(selector):
                yield f"the Flow checks {selector}, and {repo.name} has no such Gate in {repo.config_source}"
