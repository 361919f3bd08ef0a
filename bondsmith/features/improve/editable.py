"""Lists what an edit may change: only what the held-out Tasks would put to the test, and nothing that judges."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import get_args

from bondsmith.base.errors import BondsmithError
from bondsmith.base.text import counted, paragraphs, quoted
from bondsmith.base.userfiles import decode, read_text
from bondsmith.config.repo import CONFIG_PATH, DETECTED
from bondsmith.config.settings import Role, Routing
from bondsmith.features.improve.held_out import Parted, Replayable
from bondsmith.flow.folders import REPO_FLOWS, shipped_flows
from bondsmith.flow.prompts import Prompts
from bondsmith.gather.sources import Sources
from bondsmith.home.sessions import SessionRecord
from bondsmith.learning.applied import from_home
from bondsmith.learning.changes import may_name, role_table
from bondsmith.learning.knowledge import entry_paths, read_entries
from bondsmith.review.edits import Editable, EditablePrompt, EditableRoute, GateSwitch
from bondsmith.workers.routing import choices, table_name

MAX_LESSONS_SHOWN = 20_000  # characters


def find_editable(sources: Sources, held_out: Sequence[Replayable], records: Sequence[SessionRecord]) -> Editable:
    """`records` are of the sessions that are seen. It blocks."""
    prompts: dict[str, set[tuple[Path, str]]] = {}
    roles, taught, judging_roles, judging_prompts = set[str](), set[str](), set[str](), set[str]()
    for each in {id(each.flow): each for each in held_out}.values():
        templates = Prompts.of(each.flow.prompts)
        phases = {other.original.phase for other in held_out if other.flow is each.flow}
        for worker in (worker for step in each.flow.steps if step.read_only for worker in step.prompted):
            judging_roles.add(worker.role.casefold())
            judging_prompts.update(map(prompt_name, templates.parts_of(worker.prompt)))
        steps = (step for phase in each.flow.phases if phase.name in phases for step in phase.steps if step.edits)
        for worker in (worker for step in steps for worker in step.prompted):
            roles.add(worker.role)
            taught |= {worker.role} if "knowledge" in templates.variables_in(worker.prompt) else set()
            for key in templates.parts_of(worker.prompt):
                prompts.setdefault(prompt_name(key), set()).add(
                    (each.folders[key.partition("/")[0]], templates.texts[key])
                )
    roles = {role for role in roles if role.casefold() not in judging_roles}
    places = {
        name: _prompt(sources, name.partition("/")[2], *found.pop())
        for name, found in sorted(prompts.items())
        if len(found) == 1 and name not in judging_prompts
    }
    routes = {role: _route(sources, role, held_out, records) for role in sorted(roles)}
    gates = {repo: dict(_gates(sources, repo, held_out)) for repo in sources.scope.repos}
    return Editable(
        prompts={name: each for name, each in places.items() if each},
        lesson_roles=tuple(sorted(roles & taught)),
        lessons=tuple(entry_paths(sources.home)),
        routes={role: each for role, each in routes.items() if each},
        gates={repo: each for repo, each in gates.items() if each},
    )


def prompt_name(key: str) -> str:
    """Returns FLOW/FILE."""
    return key.partition("-")[2]


def _prompt(sources: Sources, name: str, folder: Path, text: str) -> EditablePrompt | None:
    if not (folder / name).resolve().is_relative_to(folder):
        return None
    if folder.parent == shipped_flows().resolve():
        copy = sources.home.flows / folder.name  # one that is there borrows this prompt, and would not use another
        file = from_home(sources.home, copy / name)
        return None if copy.exists() else EditablePrompt(text=text, file=file, copy_of=folder.name)
    path = f"{REPO_FLOWS}/{folder.name}/{name}"
    for repo, store in sources.stores.items():
        tree = store.origin.working_tree
        is_its = folder.parent == (tree / REPO_FLOWS).resolve() if tree else folder.match(f"{repo}/{REPO_FLOWS}/*")
        committed = store.read(sources.scope.commits[repo].head, path) if is_its else None
        if committed is not None and decode(committed, path) == text:
            return EditablePrompt(text=text, file=path, repo=repo)
    is_exported = folder.is_relative_to(sources.home.features)
    return None if is_exported else EditablePrompt(text=text, file=from_home(sources.home, folder / name))


def _route(
    sources: Sources, role: str, held_out: Sequence[Replayable], records: Sequence[SessionRecord]
) -> EditableRoute | None:
    """An edit keeps the Launcher and its hosts, since another may have more access."""
    settings, own = sources.settings, [each.original.plan.routing for each in held_out]
    if any(each.launcher or each.model or table_name(role, each.roles) in each.roles for each in own):
        return None  # the settings had no say
    name = table_name(role, settings.roles)
    is_bound = any(rung.launcher or rung.label for rung in settings.roles.get(name, Role()).ladder)
    if is_bound or not (rungs := _rungs(sources, name)):
        return None
    launcher, models = rungs[0][0], tuple(model for _, model in rungs if model)
    used = [*rungs, *(rung for each in settings.roles for rung in _rungs(sources, each))]
    used += ((each.launcher, each.asked_model) for each in records)
    used += ((launcher, model) for model in settings.prices if "/" not in model)
    known = {model for each, model in used if model and each == launcher}
    providers = {model.rpartition("/")[0] for model in models or ("",)}  # each has a key and a host of its own
    known = {model for model in known if model.rpartition("/")[0] in providers}
    if not (known - set(models) or models[1:]):
        return None
    written = role_table(read_text(sources.home.settings) if sources.home.settings.exists() else None, name)
    return EditableRoute(launcher=launcher, models=models, known=tuple(sorted(known)), table=name, written=written)


def _rungs(sources: Sources, role: str) -> list[tuple[str, str | None]]:
    """Lists the Launcher and the model that the settings give a role, for each rung of its ladder."""
    count = len(sources.settings.roles.get(role, Role()).ladder) or 1
    firsts = (choices(sources.settings, Routing(), role, failed, sources.env)[0] for failed in range(count))
    try:
        return [(each.name, each.model) for each in firsts]
    except BondsmithError:  # a role that no Flow of these uses may name a Launcher that is gone
        return []


def _gates(sources: Sources, name: str, held_out: Sequence[Replayable]) -> Iterator[tuple[str, tuple[GateSwitch, ...]]]:
    """A config that is not committed is left alone, since a committed one would take its place."""
    repo, content = sources.scope.repos[name], sources.stores[name].read(sources.scope.commits[name].head, CONFIG_PATH)
    if not (repo.config_source == DETECTED if content is None else repo.config_source.startswith(CONFIG_PATH)):
        return
    tasks = (each.original.plan.repos[each.original.start.task.repo] for each in held_out)
    configs = [each.config for each in tasks if each.origin == repo.origin]
    for gate in repo.config.gates if configs else ():
        if all(gate in each.gates for each in configs) and may_name(
            (content and decode(content, CONFIG_PATH)) or None, gate
        ):
            on = {
                "exclusive": any(each.gates[gate].exclusive for each in (repo.config, *configs)),
                "full_runs": any(
                    not each.has_report(gate) or each.tests_of(gate).full_runs for each in (repo.config, *configs)
                ),
            }
            if off := tuple(switch for switch in get_args(GateSwitch) if not on[switch]):
                yield gate, off


def described(editable: Editable, sources: Sources, parted: Parted) -> str:
    """For the Worker. A lesson that is newer than a held-out solution may tell of it, and is left out."""
    repos = sources.scope.repos.values()
    entries = [each for each in read_entries(sources.home) if each.path.stat().st_mtime < parted.cutoff]
    lessons = "\n\n".join(
        each.text for each in entries if any(each.fit.has_repo(repo.name, repo.origin) for repo in repos)
    )
    routes = (
        f"- `{role}` runs on {', then '.join(each.models) or 'its default model'}. It may use: {', '.join(each.known)}."
        for role, each in editable.routes.items()
    )
    gates = (
        f"- The Gate `{gate}` of `{repo}`: {', '.join(off)}"
        for repo, own in editable.gates.items()
        for gate, off in own.items()
    )
    roles = ", ".join(editable.lesson_roles)
    sections: Mapping[str, str] = {
        "lesson": roles
        and paragraphs(
            f"It may be for these roles: {roles}.",
            f"There are these already:\n\n{quoted(lessons[:MAX_LESSONS_SHOWN])}" if lessons else "There is none yet.",
        ),
        "route": "\n".join(routes),
        "config": "\n".join(gates),
        "prompt": paragraphs(*(f"### {name}\n\n{quoted(each.text)}" for name, each in editable.prompts.items())),
    }
    kinds = (f"## {kind}\n\n{text or 'No edit of this kind can be made.'}" for kind, text in sections.items())
    return paragraphs(f"# What may be edited\n\nOffer {counted(editable.most, 'edit')} at most.", *kinds) + "\n"
