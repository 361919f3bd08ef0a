"""Gathers what a Feature's trial of edits has come to. `bondsmith.learning` is loaded only then."""

from bondsmith.base.errors import BadInput
from bondsmith.facts.needs import MissingFact
from bondsmith.gather.forges import remotes_of
from bondsmith.gather.sources import Sources, gathers
from bondsmith.home.paths import DocumentFolder
from bondsmith.review.trial import NotInEffect, OfTrial, TrialRecords


def _documents(sources: Sources) -> DocumentFolder:
    if not sources.documents:
        raise MissingFact("only a Feature tries edits")
    return sources.documents


@gathers(OfTrial)
def of_trial(need: OfTrial, sources: Sources) -> TrialRecords:
    from bondsmith.learning.trials import TrialFolder

    try:
        return TrialFolder(_documents(sources).feature).records()
    except BadInput as error:
        raise MissingFact(str(error)) from None


@gathers(NotInEffect)
async def not_in_effect(need: NotInEffect, sources: Sources) -> dict[str, str]:
    from bondsmith.learning.applied import is_in_effect, record_of
    from bondsmith.learning.changes import Changed
    from bondsmith.learning.trials import proposal_in

    found = {}
    try:
        proposal = proposal_in(_documents(sources), sources.scope)
        for edit in proposal.accepted:
            if not (record := record_of(sources.home, proposal.trial, edit)) or record.state == "begun":
                found[edit.id] = "is not applied"
            elif record.state == "applied" and not await is_in_effect(sources.home, remotes_of(sources), record):
                found[edit.id] = f"is no longer in {record.where(sources.home)}"
    except (BadInput, Changed) as error:
        raise MissingFact(str(error)) from None
    return found
