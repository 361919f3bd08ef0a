"""Writes `history.json`: the Findings and decisions of every Feature on these repos."""

from collections.abc import Mapping

from bondsmith.base.event_loop import in_thread
from bondsmith.features.actions.context import ActionContext
from bondsmith.learning.knowledge import read_entries
from bondsmith.learning.reviews import all_reviews, all_settled
from bondsmith.learning.rule_proposals import current_rules
from bondsmith.review.history import HISTORY, History, PastFinding
from bondsmith.review.rules import Rule

MAX_PAST = 2000
MAX_PAST_TEXT = 300  # of each problem, fix and reason, so that the document stays within its limit


async def run(context: ActionContext) -> None:
    rules = {repo: await current_rules(context.remotes, repo) for repo in context.scope.repos}
    history = await in_thread(_history, context, rules)
    await context.write(HISTORY, history.written)


def _history(context: ActionContext, rules: Mapping[str, tuple[Rule, ...]]) -> History:
    home = context.sources.home
    names = {repo.origin: repo.name for repo in context.scope.repos.values()}
    past = [
        each for review in all_reviews(home) if review.origin in names for each in review.past(names[review.origin])
    ]
    return History(
        past=tuple(map(_shortened, past[-MAX_PAST:])),
        rules=dict(rules),
        known={entry.id: entry.title for entry in read_entries(home)},
        settled=tuple(each for each in all_settled(home) if not names.keys().isdisjoint(each.origins)),
    )


def _shortened(past: PastFinding) -> PastFinding:
    finding = past.finding
    problem, fix = finding.problem.strip()[:MAX_PAST_TEXT], finding.fix and finding.fix[:MAX_PAST_TEXT]
    return past.but(finding=finding.but(problem=problem, fix=fix), reason=past.reason[:MAX_PAST_TEXT])
