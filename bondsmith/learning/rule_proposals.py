"""Reads a repo's Triage rules where they are published, and proposes more."""

from collections.abc import Sequence

from bondsmith.base.userfiles import decode
from bondsmith.forges.markdown import line
from bondsmith.forges.port import Proposal, Refused
from bondsmith.forges.propose import propose
from bondsmith.forges.remote import Remote, connect_to
from bondsmith.gather.sources import Sources
from bondsmith.git.store import Store
from bondsmith.review.candidates import EVIDENCE_SHOWN, RuleCandidate
from bondsmith.review.history import tally
from bondsmith.review.learning import Learning
from bondsmith.review.mining import refusal
from bondsmith.review.rules import RULES_PATH, Rule, parse_rules, write_rules


def _rules_at(store: Store, commit: str) -> tuple[Rule, ...]:
    data, source = store.read(commit, RULES_PATH), f"{store.origin.name} at {commit[:10]}: {RULES_PATH}"
    return () if data is None else parse_rules(decode(data, source), source)


async def _published(remote: Remote | None, branch: str) -> str | None:
    return await remote.fetch(tip) if remote and (tip := await remote.tip(branch)) else None


async def current_rules(sources: Sources, repo: str) -> tuple[Rule, ...]:
    """Rules may have been merged since the Feature pinned its own."""
    pinned = sources.scope.repos[repo]
    tip = await _published(await Remote.find(sources, repo), pinned.base_branch)
    if tip and sources.stores[repo].entry(tip, RULES_PATH):
        return _rules_at(sources.stores[repo], tip)
    return parse_rules(pinned.triage)


async def propose_rules(sources: Sources, learning: Learning, repo: str) -> None:
    candidates, branch = learning.accepted_rules[repo], learning.branch_for(repo)
    store, ref = sources.stores[repo], f"refs/bondsmith/{sources.scope.feature}/{branch}"
    title = f"Add Triage rules: {', '.join(each.rule.id for each in candidates)}"[:200]
    commit = store.get_ref(ref) or await _commit(sources, repo, candidates, title)
    await store.set_ref(ref, commit)  # so that a repeat pushes the same commit
    base = sources.scope.repos[repo].base_branch
    await propose(sources, repo, Proposal(branch, commit, base, title, _description(candidates)))


async def _commit(sources: Sources, repo: str, candidates: Sequence[RuleCandidate], title: str) -> str:
    store, base = sources.stores[repo], sources.scope.repos[repo].base_branch
    parent = await _published(await Remote.of(sources, repo), base) or sources.scope.commits[repo].fork
    rules = list(await current_rules(sources, repo))
    for candidate in candidates:
        if why := refusal(candidate.rule, rules, candidate.evidence):
            fix = "resume with --from, naming the Step that mines the reports"
            raise Refused(f"{base} has moved, and now {why}", where=candidate.id, fix=fix)
        rules.append(candidate.rule)
    tree = await store.compose(parent, {RULES_PATH: write_rules(rules).encode()})
    why = "\n".join(f"{each.rule.id}: {tally(each.evidence)}." for each in candidates)
    return await store.commit(tree, [parent], f"{title}\n\n{why}", sources.env)


def _description(candidates: Sequence[RuleCandidate]) -> str:
    parts = ["Each of these rules was replayed on this repo's past decisions, and contradicts none."]
    for each in candidates:
        evidence = "\n".join(f"- {line(str(past))}" for past in each.evidence[-EVIDENCE_SHOWN:])
        parts += [f"### {line(each.rule.id)}", line(each.rule.reason), f"{tally(each.evidence)}:", evidence]
    return "\n\n".join(parts)


async def proposed_rules(sources: Sources, repo: str, branch: str) -> tuple[str, tuple[Rule, ...]] | None:
    """Where a branch's rules are up for review, and the rules; None if nowhere."""
    remote = await Remote.find(sources, repo)
    if not remote or not (tip := await _published(remote, branch)):
        return None
    rules = _rules_at(remote.store, tip)
    if not remote.site:
        return f"the branch {branch} of {remote.origin.location}", rules
    async with connect_to(remote.site, sources) as forge:
        pull = await forge.find_pull_request(branch, tip)
    return (pull.url, rules) if pull and pull.state != "closed" else None
