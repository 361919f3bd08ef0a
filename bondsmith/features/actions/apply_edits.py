"""Applies the accepted edits to the user's own files, or proposes them to their repos."""

from bondsmith.base.event_loop import in_thread
from bondsmith.features.actions.context import ActionContext, ActionFailed
from bondsmith.forges.port import Refused
from bondsmith.learning.applied import apply
from bondsmith.learning.changes import Changed
from bondsmith.learning.trials import proposal_in


async def run(context: ActionContext) -> None:
    proposal, feature = await in_thread(proposal_in, context.documents, context.scope), context.scope.feature
    problems = []
    for edit in proposal.accepted:
        reject = f"`bondsmith decide {feature} edit/{edit.id} reject`"
        try:
            record = await apply(context.sources.home, context.remotes, proposal, edit)
        except Changed as error:
            problems.append(
                f"{edit.id} no longer fits, since {error}\n  fix: put that back, or run {reject}. Then resume"
            )
        except Refused as error:
            problems.append(
                f"{edit.id} could not be proposed: {error}.\n  To go on without it, run {reject} and resume"
            )
        else:
            if record.state == "applied":
                where = record.where(context.sources.home)
                context.say(f"{edit.id} is in {where}. To take it back: bondsmith undo {feature} {edit.id}")
    if problems:
        raise ActionFailed("\n".join(problems))
