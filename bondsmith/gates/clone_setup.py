"""A repo's `[setup]` in a Worker's clone, on the Worker's own host."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import anyio

from bondsmith.base.errors import BondsmithError, Exit
from bondsmith.gates import environment
from bondsmith.gates.output import Output
from bondsmith.gates.setup import SHELL, TreeSetup, describe, tree_setup
from bondsmith.gather.sources import Sources
from bondsmith.hosts.port import Process, Slot
from bondsmith.hosts.runtime import clone_setup

TAIL_BYTES = 2000


async def set_up_clone(
    sources: Sources, repo: str, clone: Path, commit: str, slot: Slot, env: Mapping[str, str]
) -> Mapping[str, str]:
    """Gives `env`, changed so that the clone runs its own code."""
    store = sources.stores[repo]
    given = await tree_setup(store, sources.scope.repos[repo].config, store.tree(commit), sources.env, sources.rerun)
    there, stamp, kept = slot.path_of(clone), given.stamp(slot.local), _kept(clone, given)
    before = await slot.call(clone_setup.entries_unless_set_up, there, stamp) if given.lasts else []
    if given.source and (copied := given.copied_files if before is None else given.copied):
        await slot.send(given.source, copied, there)
    if slot.local:
        await anyio.to_thread.run_sync(given.loan.lend, clone, kept)
        env = given.loan.environment(env, clone, kept)
    if before is not None and given.setup.run:
        await _run(sources, given, clone, store.git, slot, env)
    if before is not None and given.lasts:
        await slot.call(clone_setup.note_set_up, there, stamp, before, given.setup.keep)
    return given.loan.environment(env, clone, kept) if slot.local and given.setup.run else env


def _kept(clone: Path, given: TreeSetup) -> Path:
    """In the clone, so that the Worker's sandbox shows it. A set-up may install there, and `.git` would not last."""
    if not (given.setup.run and given.loan.active):
        return clone / ".git" / "bondsmith"
    return clone / ".bondsmith-kept"


async def _run(
    sources: Sources, given: TreeSetup, clone: Path, store: Path, slot: Slot, env: Mapping[str, str]
) -> None:
    assert given.setup.run
    places = {"BONDSMITH_SLOT": str(slot.number), "BONDSMITH_CHECKOUT": str(clone)}
    inherited = environment.less_forge_tokens(slot.inherited(env), sources.settings)
    own = environment.expand(given.setup.env, inherited | places)
    process = Process(
        argv=(*SHELL, given.setup.run),
        cwd=str(clone),
        env=places | own,
        inherited=environment.less_bending(inherited),
        timeout=given.setup.timeout,
        own=(str(clone),),
        readable=(str(store), *(given.loan.readable if slot.local else ())),
    )
    log = clone.with_name(f".{clone.name}.set-up.log")
    with Output(log, environment.side_by_side(sources.env, inherited, own)) as output:
        ending = await slot.run(process, output.write, output.write)
    if (ending.how, ending.code) != ("exited", 0):
        what = f"the set-up {describe(ending, given.setup.timeout)}\n{output.tail(TAIL_BYTES)}".rstrip()
        raise SetupFailed(what, where=clone, fix=f"read {log}, and mend [setup] in the repo's config")


class SetupFailed(BondsmithError):
    """The repo's `[setup]` failed in a Worker's clone."""

    exit_code = Exit.HELD
