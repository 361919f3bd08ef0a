"""Refuses an input that would otherwise be ignored in silence."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from bondsmith.base.errors import BadInput, nearest
from bondsmith.base.userfiles import read_bytes, read_text
from bondsmith.driver.messages import Resume
from bondsmith.driver.plan import Plan
from bondsmith.driver.state import State
from bondsmith.facts.tasks import parse_tasks
from bondsmith.flow.actions import ACTIONS
from bondsmith.flow.resolved import Flow
from bondsmith.flow.schema import BLOCKED, Step
from bondsmith.forges.records import ISSUE_TEXT
from bondsmith.home.paths import FeatureFolder
from bondsmith.home.sealed import digest

_OTHER_FORMATS = (".json", ".jsonc", ".json5", ".yaml", ".yml", ".toml")


def check_given(plan: Plan, documents: Mapping[str, Path]) -> None:
    """Checks what `init` was given."""
    if BLOCKED in documents:
        raise BadInput("no Worker is given a document of this name", where=documents[BLOCKED], fix="rename the file")
    refuse_stray_graphs(plan.flow, documents.values())
    for path in (documents[name] for name in _graph_names(plan.flow) if name in documents):
        tasks = parse_tasks(read_text(path), path, list(plan.repos))
        if other := next((task for task in tasks if plan.kind == "refactor" != task.kind), None):
            what = f"is about the brief's Task, and {path.name} has Tasks of its own, such as {other.id}"
            raise BadInput(what, where="--kind", fix='leave it out, and give each such Task "kind": "refactor"')
    if role := min(plan.routing.roles.keys() - plan.flow.roles, default=""):
        what = f"the Flow {plan.flow.name!r} has no role {role!r}"
        raise BadInput(what, where="--role", fix=nearest(role, plan.flow.roles))
    actions = {step.action for step in plan.flow.steps if step.action}
    if plan.issue and not reads_issue(plan.flow) and not ("ship" in actions and (plan.brief.strip() or documents)):
        what = f"the Flow {plan.flow.name!r} does not read an issue"
        raise BadInput(what, where="--issue", fix="add --flow address-issue, or say what to do with --brief instead")


def reads_issue(flow: Flow) -> bool:
    return any(map(writes_issue, flow.steps))


def writes_issue(step: Step) -> bool:
    return bool(step.action and ISSUE_TEXT in ACTIONS[step.action].writes)


def refuse_stray_graphs(flow: Flow, documents: Iterable[Path]) -> None:
    """Refuses a document that is meant as a Task graph, if no Phase would read it and the Flow never names it."""
    names = _graph_names(flow)
    for path in documents:
        if path.name not in names and _is_meant_as_graph(path, names) and not _mentions(flow, path.name):
            if not names:
                what = f"is a Task graph, and the Flow {flow.name!r} runs no Tasks"
                raise BadInput(what, where=path, fix="use a Flow that does, such as --flow quick")
            fix = "rename the file" if path.suffix.lower() == ".json" else f"write it as JSON, in {names[0]}"
            raise BadInput(f"the Task graph must be named {names[0]}", where=path, fix=fix)


def _graph_names(flow: Flow) -> list[str]:
    return list(dict.fromkeys(phase.tasks for phase in flow.phases if phase.each))


def _mentions(flow: Flow, name: str) -> bool:
    """Whether a Step or a prompt names a document, which is then somebody's input."""
    texts = (*flow.prompts.values(), *(step.model_dump_json() for step in flow.steps))
    whole = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w-])")
    return any(map(whole.search, texts))


def _is_meant_as_graph(path: Path, names: Iterable[str]) -> bool:
    if path.suffix.lower() in _OTHER_FORMATS and path.stem.casefold() in {Path(each).stem.casefold() for each in names}:
        return True
    with suppress(BadInput, ValueError, RecursionError):
        found = json.loads(read_text(path))
        tasks = found.get("tasks") if isinstance(found, dict) else found
        return isinstance(tasks, list) and any(isinstance(each, dict) and "goal" in each for each in tasks)
    return False


def check_resume(before: State, after: State, resume: Resume) -> None:
    """Refuses a note or `--no-worker` that no Step would get."""
    if resume.note and not any(lane.note == resume.note for lane in after.lanes.values()):
        option = "--note"
    elif resume.no_worker and after.resumes == before.resumes:
        option = "--no-worker"
    else:
        return
    fix = f"leave out {option}"
    if before.status == "running":
        fix = f"bondsmith tell {before.name} TEXT" if resume.note else f"stop it first: bondsmith stop {before.name}"
    raise BadInput(f"is {before.status}: no Step rests that {option} could apply to", where=before.name, fix=fix)


def unread_edits(folder: FeatureFolder, plan: Plan) -> Iterator[str]:
    """Yields a warning for each file given with `--doc` whose edit the Feature does not have."""
    for name, given in plan.given.items():
        source, copy = Path(given.path), folder.documents() / name
        with suppress(BadInput):
            if digest(content := read_bytes(source)) == given.digest or content == read_bytes(copy):
                continue
            reload = f"bondsmith resume {folder.name} --reload"
            if copy.stat().st_mtime_ns > source.stat().st_mtime_ns:
                reload = f"touch {shlex.quote(str(source))} && {reload}"
            yield f"{source} has changed, and the Feature goes on with its own copy. To use that file: {reload}"
