"""Makes a Feature: whole, or not at all."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.errors import BadInput
from bondsmith.base.event_loop import in_thread
from bondsmith.base.events import FeatureCreated
from bondsmith.base.files import remove
from bondsmith.base.names import RUN_MARK
from bondsmith.base.redaction import REDACTED
from bondsmith.base.text import named
from bondsmith.base.userfiles import read_bytes
from bondsmith.config.budget import Budget
from bondsmith.config.settings import Routing, load_settings
from bondsmith.driver.plan import After, Given, Plan
from bondsmith.driver.stacking import on_base
from bondsmith.driver.state import State
from bondsmith.facts.tasks import Kind
from bondsmith.features import inputs, pin
from bondsmith.features.context import Caller, redactor_of, stores_of
from bondsmith.features.remote_check import check_remotes
from bondsmith.features.stacking import base_from
from bondsmith.features.uses import with_dependencies
from bondsmith.flow.folders import is_flow_name
from bondsmith.flow.inputs import with_values
from bondsmith.flow.prompts import Prompts
from bondsmith.flow.resolved import Flow
from bondsmith.flow.schema import Step, document_name
from bondsmith.forges.records import ISSUE, IssueRecord
from bondsmith.git.origin import Origin, find_origin
from bondsmith.git.store import Store
from bondsmith.home.journal import Journal, load_state
from bondsmith.home.paths import DocumentFolder, FeatureFolder, Home
from bondsmith.home.sealed import digest
from bondsmith.verbs.conditions import parse
from bondsmith.verbs.verb import Param
from bondsmith.workers.routing import check_prices, check_routes

MAX_REPOS = 50
MAX_BRIEF_LENGTH = 200_000


@dataclass(frozen=True, kw_only=True)
class InitOptions:
    """The arguments of `init`."""

    name: str
    flow: str
    repos: tuple[str, ...]
    brief: str = ""
    inputs: dict[str, str]
    issue: str = ""
    documents: tuple[Path, ...] = ()
    base: str | None
    after: str | None = None
    kind: Kind = "behaviour"
    taken: IssueRecord | None = None  # by `intake`
    no_remote_check: bool = False
    config: Path | None
    routing: Routing
    budget: Budget


async def create(
    home: Home, options: InitOptions, env: Mapping[str, str], warn: Callable[[str], None] = lambda text: None
) -> State:
    folder, caller = home.folder_for(options.name), Caller(load_settings(home.settings), env)
    if folder.path.exists():
        raise _taken(folder)
    if len(options.brief) > MAX_BRIEF_LENGTH:
        raise BadInput(f"is longer than {MAX_BRIEF_LENGTH:,} characters", where="--brief", fix="give it with --doc")
    documents = dict(_documents(options.documents))
    state = await _first_state(home, options, caller)
    given = {
        path.name: Given(path=str(path.resolve()), digest=digest(documents[path.name])) for path in options.documents
    }
    if options.taken:
        documents[ISSUE], state = options.taken.model_dump_json().encode(), _about(state, options.taken)
    state = state.but(plan=state.plan.but(given=given, brief=await in_thread(_redacted_brief, home, state, caller)))
    inputs.check_given(state.plan, {path.name: path for path in options.documents})
    await _check_work(state.plan, caller, has_documents=bool(documents))
    check_routes(caller.settings, options.routing, state.plan.flow.roles, env)
    check_budget(state, caller)
    for warning in () if options.no_remote_check else await check_remotes(state.plan, stores_of(home, state), caller):
        warn(warning)
    if options.after:
        home.feature(options.after).note_follower(options.name)
    write_feature(home, folder, state, documents)
    try:
        for repo, store in stores_of(home, state).items():
            await store.set_ref(f"refs/heads/{state.branch}", state.heads[repo])
    except BaseException:
        remove(folder.path, ignore_errors=True)
        raise
    return state


def _about(state: State, issue: IssueRecord) -> State:
    """A Flow that does not start from an issue gets its text as the brief."""
    flow, text = state.plan.flow, f"{issue.title}\n\n{issue.judged_body or ''}"[:MAX_BRIEF_LENGTH]
    brief, url = "" if _starts_from_issue(flow) else text, issue.url if inputs.reads_issue(flow) else ""
    return state.but(plan=state.plan.but(brief=brief, issue=url))


def _first_work(flow: Flow) -> Step | None:
    return next((step for step in flow.steps if step.all_workers or step.action), None)


def _starts_from_issue(flow: Flow) -> bool:
    return bool((step := _first_work(flow)) and inputs.writes_issue(step))


def check_budget(state: State, caller: Caller) -> None:
    """Refuses a budget in dollars on a model that is known to have no price."""
    steps = filter(state.needs_prices, state.plan.flow.steps)
    roles = [worker.role for step in steps for worker in step.prompted if not worker.interactive]
    check_prices(caller.settings, state.plan.routing, roles, caller.env)


def _redacted_brief(home: Home, state: State, caller: Caller) -> str:
    """Also refuses an input with a secret, since a redacted one would be a wrong value."""
    redactor = redactor_of(home, state, caller.env)
    for name, value in state.plan.set_inputs.items():
        if redactor.document_text(value) != value:
            fix = "pass it in a variable, and name that under `env` in [access]"
            raise BadInput("holds a secret, and an input is stored and shown", where=f"--set {name}", fix=fix)
    return redactor.document_text(state.plan.brief)


def _taken(folder: FeatureFolder) -> BadInput:
    fix = f"choose another name, or remove that one: bondsmith rm {folder.name}"
    return BadInput(f"there is a Feature named {folder.name!r} already", where=folder.path, fix=fix)


def _documents(paths: tuple[Path, ...]) -> Iterator[tuple[str, bytes]]:
    names = [path.name for path in paths]
    for path in paths:
        if not path.is_file():
            raise BadInput("there is no such file", where=path, fix="give --doc the path of a file")
        if names.count(path.name) > 1:
            raise BadInput(f"two documents are named {path.name!r}", where=path, fix="rename one of them")
        try:
            yield document_name(path.name), read_bytes(path)
        except ValueError as error:
            raise BadInput(str(error), where=path, fix="rename the file") from None


async def _origins(options: InitOptions, earlier: State | None, env: Mapping[str, str]) -> dict[str, Origin]:
    if len(options.repos) > MAX_REPOS:
        raise BadInput(f"a Feature has at most {MAX_REPOS} repos", where="--repo", fix="split the Feature")
    origins: dict[str, Origin] = {}
    for given in options.repos or ([repo.origin for repo in earlier.plan.repos.values()] if earlier else ["."]):
        origin = await find_origin(given, env)
        if origins.setdefault(origin.name, origin) != origin:
            what = f"two repos are named {origin.name!r}, and a Task names its repo by that"
            raise BadInput(what, where=origin.location, fix="clone one of them into a folder of another name")
    return origins


def _shared_bases(options: InitOptions, earlier: State, origins: Mapping[str, Origin]) -> dict[str, str]:
    """Returns the base branch of each repo that the earlier Feature has too."""
    repos = earlier.plan.repos.values()
    shared = {repo.name: repo.base_branch for repo in repos if origins.get(repo.name) == Origin(repo.origin)}
    if not shared:
        fix = f"leave out --repo, or name one of them: {named(repo.origin for repo in repos)}"
        raise BadInput(f"{earlier.name} has none of this Feature's repos", where="--after", fix=fix)
    if options.base and len(shared) == len(origins):
        raise BadInput(f"the Feature is to build on the branch of {earlier.name}", where="--base", fix="leave it out")
    return shared


async def _first_state(home: Home, options: InitOptions, caller: Caller) -> State:
    if RUN_MARK in (options.after or ""):
        raise BadInput("the run of a replay has no branch to build on", where="--after", fix="name a Feature")
    config_file = str(options.config.resolve()) if options.config else ""
    earlier = load_state(home, home.feature(options.after)) if options.after is not None else None
    origins = await _origins(options, earlier, caller.env)
    shared = _shared_bases(options, earlier, origins) if earlier else {}
    stores = {name: await Store.open(home, origin) for name, origin in origins.items()}
    bases = {
        name: await pin.fetch_base(store, shared.get(name, options.base), caller) for name, store in stores.items()
    }
    heads = {name: commit for name, (_, commit) in bases.items()}
    is_name = is_flow_name(options.flow) and not os.path.isdir(options.flow)
    commits = {stores[name]: head for name, head in heads.items()}
    flow = with_values(await in_thread(pin.pin_flow, home, options.flow, commits), options.inputs, options.name)
    repos = await pin.pin_repos(flow, {stores[name]: base for name, base in bases.items()}, config_file, caller)
    plan = Plan(
        flow=flow,
        set_inputs=options.inputs,
        flow_source=options.flow if is_name else os.path.abspath(os.path.expanduser(options.flow)),
        config_file=config_file,
        repos=await in_thread(with_dependencies, repos, stores, heads),
        stores={name: str(store.git.relative_to(home.path)) for name, store in stores.items()},
        brief=options.brief,
        issue=options.issue,
        kind=options.kind,
        routing=options.routing,
        after=After(name=earlier.name, made=earlier.made, bases=heads) if earlier else None,
    )
    made = datetime.now(UTC).isoformat(timespec="milliseconds")
    budget = options.budget.over(caller.settings.budget)
    state = State(
        name=options.name,
        made=made,
        plan=plan,
        bases=heads,
        heads=heads,
        budget=budget,
        step_budget=caller.settings.step_budget,
    )
    return on_base(state, base_from(earlier, state)) if earlier else state


def write_feature(home: Home, folder: FeatureFolder, state: State, documents: Mapping[str, bytes]) -> None:
    home.features.mkdir(parents=True, exist_ok=True)
    draft = FeatureFolder(Path(tempfile.mkdtemp(prefix=".draft-", dir=home.features)))
    try:
        draft.begin_documents()
        for name, content in documents.items():
            DocumentFolder(draft).write(name, content)
        configs = {name: repo.config_source for name, repo in state.plan.repos.items()}
        made = FeatureCreated(type="feature_created", flow=state.plan.flow.name, bases=state.bases, configs=configs)
        Journal(home, draft).save(state, [made])
        os.rename(draft.path, folder.path)
        atomic.sync_folder(home.features)
    except OSError:
        if folder.state.exists() and draft.path.exists():
            raise _taken(folder) from None
        raise
    finally:
        remove(draft.path, ignore_errors=True)


async def _check_work(plan: Plan, caller: Caller, *, has_documents: bool) -> None:
    if plan.issue:
        from bondsmith.forges.issues import locate

        await locate(plan.issue, {name: repo.origin for name, repo in plan.repos.items()}, caller.settings, caller.env)
    elif not has_documents and not plan.brief.strip():
        _require_something_to_do(plan)


def _require_something_to_do(plan: Plan) -> None:
    step = _first_work(plan.flow)
    if not step or (step.all_workers and step.all_workers[0].interactive):
        return
    if _starts_from_issue(plan.flow):
        raise BadInput(f"the Flow {plan.flow.name!r} starts from an issue", fix="add --issue NUMBER_OR_URL")
    used = Prompts.of(plan.flow.prompts).variables_in(step.prompted[0].prompt) if step.prompted else set()
    if used & {"brief", "task"} and "inputs" not in used:
        fix = 'say what to do with --brief "...", or give a Task graph with --doc tasks.json'
        raise BadInput(f"the Flow {plan.flow.name!r} has nothing to work from", fix=fix)


def warnings(home: Home, state: State) -> Iterator[str]:
    """Yields what is likely to hold a Step, or to go unused."""
    plan = state.plan
    if REDACTED.decode() in plan.brief:
        yield "the brief is stored and shown, so a secret in it is redacted: give the Worker a variable instead"
    for name, store in stores_of(home, state).items():
        for path in store.absent_submodules(state.bases[name]):
            yield f"the submodule {path} of {name} could not be fetched, so it stays empty"
    prompts, workers = Prompts.of(plan.flow.prompts), [each for step in plan.flow.steps for each in step.prompted]
    shown = any(prompts.variables_in(worker.prompt) & {"brief", "task", "tasks"} for worker in workers)
    if plan.brief.strip() and workers and not shown:
        yield f"no prompt of the Flow {plan.flow.name!r} has {{{{ brief }}}}, so no Worker is shown the brief"
    texts = [text for step in plan.flow.steps for text in (*step.pre, *(t for group in step.post for t in group.post))]
    for selector in dict.fromkeys(gate for text in texts for gate in parse(text).args_of(Param.GATE)):
        for repo in plan.repos.values():
            if not repo.config.select(selector):
                yield f"the Flow checks {selector}, and {repo.name} has no such Gate in {repo.config_source}"
