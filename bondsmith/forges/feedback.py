"""Reads what people and CI have said about one repo's part of a Feature."""

from dataclasses import dataclass
from hashlib import sha256

from bondsmith.base.text import quoted
from bondsmith.facts.feedback import FeedbackItem
from bondsmith.facts.forges import CiResult, Comment, PullRequest
from bondsmith.forges.issues import by
from bondsmith.forges.markdown import clipped
from bondsmith.forges.port import Refused
from bondsmith.forges.shipment import Shipment

MAX_TEXT_LENGTH = 20_000


@dataclass(frozen=True)
class Said:
    item: FeedbackItem
    text: str  # Markdown, in which all that others wrote is fenced


def must_not_be_closed(pull: PullRequest | None) -> None:
    if pull and pull.state == "closed":
        raise Refused("was closed without being merged", where=pull.url, fix="reopen it on the forge")


async def feedback_on(shipment: Shipment, handled: tuple[str, ...]) -> list[Said]:
    pull = await shipment.pull()
    must_not_be_closed(pull)
    if await shipment.landed(pull):
        return []
    tip = await shipment.remote.strange_tip(shipment.head)
    found = [_commits(shipment.repo, pull, tip)] if tip else []
    if not pull or pull.state != "open":
        return found
    async with shipment.forge() as forge:
        comments = [*await forge.review_comments(pull.number), *await forge.comments(pull.number)]
        found += [_comment(shipment.repo, pull, comment, comments) for comment in comments]
        for result in await forge.ci(pull.head):
            if result.state == "failed" and _ci_key(pull, result) not in handled:
                found.append(_failure(shipment.repo, pull, result, await forge.ci_output(result)))
    return found


def _key(*parts: str) -> str:
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:20]


def _ci_key(pull: PullRequest, result: CiResult) -> str:
    return _key(str(pull.number), pull.head, result.id)


def _quote(text: str) -> str:
    return quoted(clipped(text, MAX_TEXT_LENGTH))


def _comment(repo: str, pull: PullRequest, comment: Comment, everything: list[Comment]) -> Said:
    summary = f"a comment by {by(comment)}"
    key = _key(repo, str(pull.number), comment.id, comment.body)
    parts = [_quote(comment.body)]
    if comment.place:
        parts += ["It is about this place:", _quote(f"{comment.place}\n{comment.hunk}")]
        thread = [each for each in everything[: everything.index(comment)] if each.place == comment.place]
        parts += [f"Earlier, {by(each)} wrote there:\n\n{_quote(each.body)}" for each in thread[-3:]]
    item = FeedbackItem(key=key, kind="comment", repo=repo, pull=pull.number, url=comment.url, summary=summary)
    return Said(item, "\n\n".join(parts))


def _failure(repo: str, pull: PullRequest, result: CiResult, output: str) -> Said:
    summary = f"failed CI: {' '.join(result.name.split())[:100]}"
    item = FeedbackItem(key=_ci_key(pull, result), kind="ci", repo=repo, pull=pull.number, summary=summary)
    texts = ("\n".join(filter(None, (result.name, result.url, result.summary))), output[-MAX_TEXT_LENGTH:])
    return Said(item, "\n\n".join(_quote(text) for text in texts if text))


def _commits(repo: str, pull: PullRequest | None, tip: str) -> Said:
    summary = f"commits that somebody else pushed, up to {tip[:12]}"
    item = FeedbackItem(key=_key(repo, tip), kind="commits", repo=repo, pull=pull and pull.number, summary=summary)
    text = (
        f"They are not proven, and nothing can be pushed until a Task has taken them in with `git merge {tip}`. "
        f"See them with `git log -p HEAD..{tip}`."
    )
    return Said(item, text)
