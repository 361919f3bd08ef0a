"""Reads what a Feature pins: its repos' Gates and Triage rules, and its Flow."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from bondsmith.base.event_loop import in_thread
from bondsmith.base.events import Heads
from bondsmith.base.names import branch_of
from bondsmith.base.userfiles import decode, read_bytes
from bondsmith.driver.plan import Given, Plan
from bondsmith.driver.resume import require_rest
from bondsmith.driver.state import State
from bondsmith.facts.scope import Repo
from bondsmith.facts.tasks import parse_tasks
from bondsmith.features.context import Caller, Context
from bondsmith.features.uses import with_dependencies
from bondsmith.flow.folders import search_path
from bondsmith.flow.inputs import with_values
from bondsmith.flow.loading import load_flow
from bondsmith.flow.resolved import Flow
from bondsmith.gates.of_a_flow import refuse_borrowing, refuse_unknown_measures, with_gates_of
from bondsmith.gates.repo_config import export_flows, load_repo, read_repo_file
from bondsmith.git.origin import HEADS
from bondsmith.git.store import Store
from bondsmith.home.paths import DocumentFolder, FeatureFolder, Home
from bondsmith.home.sealed import digest
from bondsmith.review.rules import RULES_PATH, parse_rules


async def fetch_base(store: Store, ref: str | None, caller: Caller) -> tuple[str, str]:
    env = caller.env
    if not store.origin.is_local:
        from bondsmith.forges.places import find_places

        if places := await find_places(store.origin, caller.settings, env):
            env = await places.base.environment(caller.settings, env)
    return await store.fetch_base(ref, env)


async def pin_repos(
    flow: Flow, bases: Mapping[Store, tuple[str, str]], config_file: str, caller: Caller
) -> dict[str, Repo]:
    """`bases` has each repo's base branch, and that branch's commit."""
    explicit = Path(config_file) if config_file else None

    def pin(store: Store, branch: str, commit: str) -> Repo:
        repo = load_repo(store, branch, [commit], explicit, caller.settings, caller.env, borrows=not flow.installs)
        refuse_borrowing(flow, repo)
        return with_gates_of(flow, repo, store, commit).but(triage=_triage_rules(store, commit))

    repos = {store.origin.name: await in_thread(pin, store, *base) for store, base in bases.items()}
    refuse_unknown_measures(flow, repos.values())
    return repos


def _triage_rules(store: Store, commit: str) -> str:
    text, source = read_repo_file(store, commit, RULES_PATH) or ("[]", RULES_PATH)
    parse_rules(text, f"{store.origin.name}: {source}")
    return text


def pin_flow(home: Home, flow: str, commits: Mapping[Store, str]) -> Flow:
    """Loads a Flow. A repo's own are read from the user's working tree, or from its base commit where it has none."""
    with tempfile.TemporaryDirectory() as scratch:
        return load_flow(flow, flow_places(home, commits, Path(scratch)))


def flow_places(home: Home, commits: Mapping[Store, str], scratch: Path) -> tuple[Path, ...]:
    roots = [
        store.origin.working_tree or export_flows(store, commit, scratch / store.origin.name)
        for store, commit in commits.items()
    ]
    return search_path(home.flows, roots)


def with_inputs_of(plan: Plan, flow: Flow, feature: str) -> Flow:
    """Gives a Flow the values that `init --set` gave the plan's, for those of the inputs that it has too."""
    return with_values(flow, {name: value for name, value in plan.set_inputs.items() if name in flow.inputs}, feature)


async def pin_again(context: Context, caller: Caller) -> Plan:
    """Returns the plan as the files and the base branches' tips now have it."""
    require_rest(context.state)
    plan, bases = context.state.plan, {}
    for name, store in context.stores.items():
        branch = plan.repos[name].base_branch
        bases[store] = branch, (await fetch_base(store, branch, caller))[1]
    tips = {store: commit for store, (_, commit) in bases.items()}
    flow = await in_thread(pin_flow, context.services.home, plan.flow_source, tips)
    flow = await in_thread(with_inputs_of, plan, flow, context.state.name)
    repos, state = await pin_repos(flow, bases, plan.config_file, caller), context.state
    plan = plan.but(
        flow=flow, repos=await in_thread(with_dependencies, repos, context.stores, state.heads, state.bases)
    )
    return plan.but(given=await in_thread(_documents_again, context.folder, plan, abandon=False))


def _documents_again(folder: FeatureFolder, plan: Plan) -> dict[str, Given]:
    """Copies each file given with `--doc` again if it has changed. An edit of the Feature's copy is set aside.

    Where the copy was edited later than the file, the copy stays, and the file still counts as changed.
    """
    given = dict(plan.given)
    for name, source in plan.given.items():
        path, copy = Path(source.path), folder.documents() / name
        if not path.is_file() or digest(content := read_bytes(path)) == source.digest:
            continue
        if not copy.exists() or path.stat().st_mtime_ns >= copy.stat().st_mtime_ns:
            if name in {phase.tasks for phase in plan.flow.phases if phase.each}:
                parse_tasks(decode(content, path), path, list(plan.repos))
            DocumentFolder(folder).write(name, content)
            given[name] = source.but(digest=digest(content))
    return given


async def moved_bases(context: Context, caller: Caller) -> Heads:
    """Returns the tips of the base branches that the Feature's branch does not yet contain."""
    moved = {}
    for name, store in () if context.state.lacks_base else context.stores.items():
        _, tip = await fetch_base(store, context.state.plan.repos[name].base_branch, caller)
        tip = await _tip_under(context.state, name, store, tip)
        if not await store.is_ancestor(tip, context.state.heads[name]):
            moved[name] = tip
    return moved


async def _tip_under(state: State, repo: str, store: Store, base: str) -> str:
    """Returns the tip of the last Feature under this one that the base branch lacks, or else the base branch's."""
    for name in state.stacks.get(repo, ()):
        if (tip := store.get_ref(HEADS + branch_of(name))) and not await store.has_change(base, tip):
            return tip
    return base
