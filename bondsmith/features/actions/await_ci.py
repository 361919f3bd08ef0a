"""Ships, and then waits for the pull requests' CI. A forge does not say when it ends, so it is polled."""

from dataclasses import replace

import anyio

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.base.event_loop import in_thread
from bondsmith.features.actions import ship
from bondsmith.features.actions.context import ActionContext
from bondsmith.forges.branches import FeatureBranch
from bondsmith.forges.port import Forge
from bondsmith.hosts.port import OnWait

FIRST_PAUSE, LONGEST_PAUSE = 1.0, 30.0
START_SECONDS = 90  # for CI to report its first result
WORKFLOWS = (".github/workflows", ".gitea/workflows")


async def run(context: ActionContext) -> None:
    await ship.run(replace(context, say=lambda text: None))  # `sync` may have moved the branch since
    for branch in await context.changed_branches():
        if (forge_repo := branch.remote.forge_repo) and not await branch.landed(await branch.pull()):
            async with branch.remote.forge() as forge:
                expected = await _has_ci(forge, branch, context.bases[branch.repo])
                start = START_SECONDS if expected else 0
                await wait(forge, branch, context.sources.on_wait, start, forge_repo.forge.ci_timeout)


async def _has_ci(forge: Forge, branch: FeatureBranch, base: str) -> bool:
    """Whether CI is to be expected. Just after a push, a repo whose CI has yet to start looks as if it had none."""
    store = branch.remote.store
    if await in_thread(lambda: any(store.entry(branch.head, folder) for folder in WORKFLOWS)):
        return True
    return bool(await forge.ci(await branch.remote.tip(branch.base) or base))


async def wait(forge: Forge, branch: FeatureBranch, on_wait: OnWait, start: float, limit: float) -> None:
    """Polls, less and less often, until nothing is pending or something has failed."""
    began, pause = anyio.current_time(), FIRST_PAUSE
    while True:
        results, waited = await forge.ci(branch.head), anyio.current_time() - began
        pending = ", ".join(result.name for result in results if result.state == "pending")
        settled = not pending and (results or waited >= min(start, limit))
        if settled or any(result.state == "failed" for result in results):
            break
        if waited >= limit:
            fix = "resume when it has ended, or raise the forge's ci_timeout"
            raise EnvironmentFailed(f"CI is still running after {limit:.0f} s: {pending}", where=branch.repo, fix=fix)
        on_wait(f"CI of {branch.repo}: {pending or 'its first result'}")
        await anyio.sleep(min(pause, limit - waited))
        pause = min(pause * 1.5, LONGEST_PAUSE)
    on_wait("")
