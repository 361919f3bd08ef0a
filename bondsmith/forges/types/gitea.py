"""Gitea."""

from collections.abc import Sequence
from typing import ClassVar

from pydantic import AliasPath, Field

from bondsmith.config.settings import ForgeSettings
from bondsmith.facts.forges import PullRequest
from bondsmith.forges.api import Busy, Query, Rejected
from bondsmith.forges.rest import (
    RECENT,
    Authored,
    CommentReply,
    Json,
    PullReply,
    Repository,
    RestForge,
    ReviewReply,
    User,
)


def api_url(forge: ForgeSettings) -> str:
    return f"{forge.url}/api/v1"


class _Ref(Json):
    sha: str = Field(validation_alias=AliasPath("object", "sha"))


class Gitea(RestForge):
    page_size: ClassVar[Query] = {"limit": 50, "page": 1}  # with no page, some lists ignore the limit

    async def _pulls_from(self, branch: str, state: str) -> list[PullReply]:
        """Filters the whole list, since Gitea cannot. A fork's branch may have the same name."""
        pulls = await self._list(list[PullReply], "/pulls", RECENT if state == "closed" else 0, state=state)
        return [pull for pull in pulls if pull.head_label == branch and pull.head_repo == pull.base_repo]

    async def _pull(self, reply: PullReply) -> PullRequest:
        """Takes an ended pull request's head from its ref, since the one that Gitea reports follows the branch."""
        if reply.state == "open":
            return reply.fact()
        refs = await self.api.get(list[_Ref], f"/git/refs/pull/{reply.number}/head")
        return reply.fact().but(head=refs[0].sha)

    async def _members(self, texts: Sequence[Authored]) -> set[str]:
        """Asks who can be assigned work, since only an admin may ask for another user's permission."""
        return {user.login for user in await self.api.get(list[User], "/assignees")} if self.api.token.secret else set()

    async def _line_comments(self, number: int, reviews: Sequence[ReviewReply]) -> list[CommentReply]:
        paths = [f"/pulls/{number}/reviews/{review.id}/comments" for review in reviews if review.comments_count]
        return [comment for path in paths for comment in await self.api.get(list[CommentReply], path)]

    async def _send_merge(self, number: int, commit: str) -> None:
        repository = await self.api.get(Repository, "")
        fields = {
            "Do": self.settings.merge_method or repository.default_merge_style,
            "head_commit_id": commit,
            "delete_branch_after_merge": repository.default_delete_branch_after_merge,
        }
        try:
            await self.api.send("POST", f"/pulls/{number}/merge", fields)
        except Rejected as rejected:
            if "try again later" in rejected.message:
                fix = "see on its page whether it conflicts, or try again later"
                what = "Gitea has not found the pull request mergeable yet"
                raise Busy(what, where=rejected.where, fix=fix) from None
            raise


open_forge = Gitea
