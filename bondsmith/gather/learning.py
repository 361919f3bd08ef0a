"""Gathers what a Feature has learned. `bondsmith.learning` is loaded only then, since most runs never ask."""

from bondsmith.base.errors import BadInput
from bondsmith.facts.needs import MissingFact
from bondsmith.gather.forges import remotes_of
from bondsmith.gather.sources import Sources, gathers
from bondsmith.review.learning import Applied, Learned


@gathers(Applied)
async def applied(need: Applied, sources: Sources) -> Learned:
    from bondsmith.learning.knowledge import read_entries
    from bondsmith.learning.reviews import learning_in
    from bondsmith.learning.rule_proposals import proposed_rules

    if not sources.documents:
        raise MissingFact("only a Feature learns")
    try:
        learning = learning_in(sources.documents, sources.scope)
        remotes = remotes_of(sources)
        found = {repo: await proposed_rules(remotes, learning, repo) for repo in learning.accepted_rules}
        entries = {entry.id: entry.text for entry in read_entries(sources.home)}
    except BadInput as error:
        raise MissingFact(str(error)) from None
    proposed = {repo: each for repo, each in found.items() if each}
    rules = {repo: each for repo, (_, each) in proposed.items()}
    return Learned(entries, rules, tuple(place for place, _ in proposed.values()))
