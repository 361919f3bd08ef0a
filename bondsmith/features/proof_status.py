"""Keeps the commit status `bondsmith/proof` true, when a commit that was pushed is judged again.

This runs before the Driver has the Facts, so a Feature never rests on a failure while the forge still shows a pass.
"""

from bondsmith.base.errors import BondsmithError
from bondsmith.base.event_loop import in_thread
from bondsmith.base.names import BRANCH_PHASE
from bondsmith.driver import coverage
from bondsmith.driver.effects import Gather
from bondsmith.driver.state import Stage
from bondsmith.facts.needs import Facts
from bondsmith.features.actions.ship import STATUS
from bondsmith.features.context import Context
from bondsmith.flow import evaluation
from bondsmith.flow.proof_conditions import among, is_whole
from bondsmith.forges.branches import FeatureBranch
from bondsmith.forges.records import PULL_REQUESTS
from bondsmith.gather.forges import remotes_of
from bondsmith.gather.sources import Sources


async def update_status(context: Context, effect: Gather, sources: Sources, facts: Facts) -> None:
    """Withdraws the status of a commit that now fails a proof condition, and sets it again once that is proven."""
    state, lane = context.state, effect.lane
    if lane.task or lane.attempt.is_early or not (context.folder.documents() / PULL_REQUESTS).exists():
        return
    asked = {Stage.PRE: state.step_of(lane).pre, Stage.POST: evaluation.unjudged(lane.attempt.chosen)}
    conditions = [text for text in asked.get(lane.stage, ()) if among([text])]
    for repo, commits in effect.scope.commits.items() if conditions else ():
        if commits.head != state.heads[repo]:
            continue
        verdicts = await in_thread(evaluation.verdicts, conditions, effect.scope.but(commits={repo: commits}), facts)
        failed = next((verdict.condition for verdict in verdicts if not verdict.holds), "")
        proven = coverage.extended(state, lane, repo, commits, among(conditions))
        if not failed and not (lane.phase == BRANCH_PHASE and proven and is_whole(proven.conditions)):
            continue
        try:
            await _set(sources, repo, commits.head, state.bases[repo], failed)
        except BondsmithError as error:
            text = f"the status bondsmith/proof of {repo} may be out of date, since it could not be set: {error}"
            context.say(lane, (await in_thread(sources.redactor)).text(text))


async def _set(sources: Sources, repo: str, head: str, base: str, failed: str) -> None:
    remote = await remotes_of(sources).find(repo)
    if not (remote and (pull := await FeatureBranch(remote, head, sources.documents).pull())) or pull.head != head:
        return
    async with remote.forge() as forge:
        if failed:
            await forge.withdraw_proof(head, f"Judged again, it does not meet {failed.partition(':')[0]}.")
        else:
            await forge.mark_proven(head, STATUS.format(base=base[:10]), pull.url)
