"""Moves what one Task's Verdicts left unproven to the commit that a reviewer reads."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict

from bondsmith.git.store import Store
from bondsmith.verbs.details import Unproven, VerdictView
from bondsmith.verbs.outcome import viewed
from bondsmith.verbs.unproven import followed, latest
from bondsmith.verbs.verdict import Verdict


def at_heads(verdicts: Iterable[Verdict], stores: Mapping[str, Store], heads: Mapping[str, str]) -> list[VerdictView]:
    """Returns the Verdicts with only their lines in the repos of `heads`, as those commits number them."""
    views = latest(viewed(verdicts))
    for view in views:
        own = (Unproven(**each) for each in view.get("unproven", ()) if each["repo"] in heads)
        view["unproven"] = [asdict(now) for each in own for now in _moved(each, stores[each.repo], heads[each.repo])]
    return views


def _moved(lines: Unproven, store: Store, head: str) -> Iterator[Unproven]:
    """Lines of a file that is no longer at its path stay with their own commit."""
    is_earlier = lines.commit not in ("", head) and store.has(lines.commit)
    old, new = (store.read(commit, lines.file) if is_earlier else None for commit in (lines.commit, head))
    yield from [lines] if old is None or new is None else followed(lines, old, new, head)
