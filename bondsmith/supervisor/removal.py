"""Deletes a Feature, but no work that exists nowhere else."""

import os
from collections.abc import Mapping
from contextlib import nullcontext, suppress

import anyio

from bondsmith.base import files
from bondsmith.base.errors import BadInput, BondsmithError
from bondsmith.config.settings import Settings
from bondsmith.driver.messages import Stop
from bondsmith.features.context import Caller, Context
from bondsmith.features.unsaved import feature_refs, unsaved_work
from bondsmith.git.origin import Origin
from bondsmith.git.store import Store
from bondsmith.home.sealed import seal_key
from bondsmith.learning.reviews import keep_reviews
from bondsmith.supervisor.supervisor import Supervisor
from bondsmith.views.status import feature_summary


async def remove(supervisor: Supervisor, name: str, env: Mapping[str, str], *, force: bool) -> None:
    home = supervisor.services.home
    folder = home.feature(name)
    with suppress(BondsmithError) if force else nullcontext():  # a damaged Feature can be removed by force
        async with supervisor.actor(name, Caller(Settings(), env)) as actor, actor.commands:
            if not force:
                await _refuse_loss(actor.context(), env)
            await actor.ask(Stop("it is being removed"))
            await actor.effects_ended()
            keep_reviews(home, folder)
    await supervisor.actor_gone(name)
    trash = folder.path.with_name(f".trash-{os.urandom(6).hex()}")
    folder.path.rename(trash)
    for git in home.repos.glob("*/git"):
        await Store(git.parent, Origin("")).delete_refs(*feature_refs(name))
    await anyio.to_thread.run_sync(files.remove, trash)


async def _refuse_loss(context: Context, env: Mapping[str, str]) -> None:
    state, lost = context.state, []
    for repo, store in context.stores.items():
        clones = [path for task in context.folder.clones.glob("[!.]*") if (path := task / repo).exists()]
        lost += [
            f"\n  {repo}: {line}" for line in await unsaved_work(store, state.name, state.bases[repo], clones, env)
        ]
    if lost:
        home = context.services.home
        fetches = [repo["fetch"] for repo in feature_summary(home, state.name, seal_key(home))["repos"]]
        fix = f"keep its branch with `{'`, `'.join(fetches)}`, or lose that work: bondsmith rm --force {state.name}"
        raise BadInput(f"has work that exists nowhere else:{''.join(lost)}", where=state.name, fix=fix)
