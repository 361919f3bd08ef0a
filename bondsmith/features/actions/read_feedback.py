"""Starts a round: saves the feedback that no round has answered, and clears the last round's plan."""

from collections.abc import Callable, Mapping
from hashlib import sha256

from bondsmith.base.text import counted, named
from bondsmith.facts.forges import (
    FEEDBACK,
    REPLIES,
    REVISIONS,
    CiResult,
    Comment,
    Feedback,
    FeedbackItem,
    PullRequest,
    Replies,
)
from bondsmith.facts.tasks import TaskGraph
from bondsmith.features.actions.context import ActionContext
from bondsmith.forges.branches import FeatureBranch, changed_repos, must_not_be_closed
from bondsmith.forges.markdown import quoted_within
from bondsmith.forges.records import read_record

FEEDBACK_TEXT = "feedback.md"
NOTHING_NEW = "nothing new: no review comment or failed CI is waiting for an answer"
MAX_TEXT_LENGTH = 20_000
_Found = tuple[FeedbackItem, str]  # with its text: Markdown, in which all that others wrote is fenced


async def run(context: ActionContext) -> None:
    found = []
    earlier = read_record(context.documents, FEEDBACK, Feedback) or Feedback()
    for repo in changed_repos(context.scope, context.tasks):
        if remote := await context.remotes.find(repo):
            branch = FeatureBranch(remote, context.scope.commits[repo].head, context.documents)
            found += await _feedback_on(branch, earlier.handled, context.say)
    feedback = earlier.next_round([item.but(length=len(text)) for item, text in found])
    await context.write(REVISIONS, TaskGraph(tasks=()))
    await context.write(REPLIES, Replies(replies=()))
    await context.write(FEEDBACK_TEXT, _text(feedback, {item.key: text for item, text in found}))
    await context.write(FEEDBACK, feedback)
    later = f"; {feedback.left} more are left for the next round" if feedback.left else ""
    context.say(f"{counted(len(feedback.items), 'new item')} of feedback{later}" if feedback.items else NOTHING_NEW)


def _text(feedback: Feedback, texts: Mapping[str, str]) -> str:
    sections = [f"## {item.id}, in {item.repo}: {item.summary}\n\n{texts[item.key]}" for item in feedback.items]
    return "\n\n".join(["# Feedback", *(sections or [NOTHING_NEW])]) + "\n"


async def _feedback_on(branch: FeatureBranch, handled: tuple[str, ...], say: Callable[[str], None]) -> list[_Found]:
    pull = await branch.pull()
    must_not_be_closed(pull)
    if await branch.landed(pull):
        return []
    tip = await branch.remote.foreign_tip(branch.head)
    found = [_commits(branch.repo, pull, tip)] if tip else []
    if not pull or pull.state != "open":
        return found
    async with branch.remote.forge() as forge:
        everybody_s = [*await forge.review_comments(pull.number), *await forge.comments(pull.number)]
        if outsiders := [comment.author for comment in everybody_s if comment.outsider]:
            say(_left_out(pull, outsiders))
        comments = [comment for comment in everybody_s if not comment.outsider]
        found += [_comment(branch.repo, pull, comment, comments) for comment in comments]
        for result in await forge.ci(pull.head):
            if result.state == "failed" and _ci_key(pull, result) not in handled:
                found.append(_failure(branch.repo, pull, result, await forge.ci_output(result)))
    return found


def _left_out(pull: PullRequest, authors: list[str]) -> str:
    return (
        f"No Worker is given {counted(len(authors), 'comment')} from outside the repo ({named(sorted(set(authors)))}) "
        f"on {pull.url}. To have one acted on, quote it in a comment of your own, or add its author to the forge's "
        "`trusted` in the home's config.toml."
    )


def _key(*parts: str) -> str:
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:20]


def _ci_key(pull: PullRequest, result: CiResult) -> str:
    return _key(str(pull.number), pull.head, result.id)


def _quote(text: str) -> str:
    return quoted_within(text, MAX_TEXT_LENGTH)


def _comment(repo: str, pull: PullRequest, comment: Comment, everything: list[Comment]) -> _Found:
    summary = f"a comment by {comment.author}"
    key = _key(repo, str(pull.number), comment.id, comment.body)
    parts = [_quote(comment.body)]
    if comment.place:
        parts += ["It is about this place:", _quote(f"{comment.place}\n{comment.hunk}")]
        thread = [each for each in everything[: everything.index(comment)] if each.place == comment.place]
        parts += [f"Earlier, {each.author} wrote there:\n\n{_quote(each.body)}" for each in thread[-3:]]
    item = FeedbackItem(key=key, kind="comment", repo=repo, pull=pull.number, url=comment.url, summary=summary)
    return item, "\n\n".join(parts)


def _failure(repo: str, pull: PullRequest, result: CiResult, output: str) -> _Found:
    summary = f"failed CI: {' '.join(result.name.split())[:100]}"
    item = FeedbackItem(key=_ci_key(pull, result), kind="ci", repo=repo, pull=pull.number, summary=summary)
    texts = ("\n".join(filter(None, (result.name, result.url, result.summary))), output[-MAX_TEXT_LENGTH:])
    return item, "\n\n".join(_quote(text) for text in texts if text)


def _commits(repo: str, pull: PullRequest | None, tip: str) -> _Found:
    summary = f"commits that somebody else pushed, up to {tip[:12]}"
    item = FeedbackItem(key=_key(repo, tip), kind="commits", repo=repo, pull=pull and pull.number, summary=summary)
    text = (
        f"They are not proven, and nothing can be pushed until a Task has taken them in with `git merge {tip}`. "
        f"See them with `git log -p HEAD..{tip}`."
    )
    return item, text
