"""The parts of GitHub's and Gitea's replies that Bondsmith reads. The two differ in a few names only."""

from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, model_validator

from bondsmith.facts.forges import CiResult, Comment, Issue, PullRequest

MAX_HUNK_LINES = 20
_MEMBERS = ("OWNER", "MEMBER", "COLLABORATOR")


def _at(*path: str, default: Any = "") -> Any:
    return Field(default, validation_alias=AliasPath(*path))


class Json(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


class Repository(Json):
    full_name: str
    may_push: bool = _at("permissions", "push", default=True)  # not stated to an app's token
    default_merge_style: str = "merge"
    default_delete_branch_after_merge: bool = False
    allow_merge_commit: bool = True
    allow_squash_merge: bool = True
    allow_rebase_merge: bool = True


class Authored(Json):
    id: int
    html_url: str = ""
    body: str = ""
    author: str = _at("user", "login", default="ghost")
    author_association: str = "MEMBER"


class IssueReply(Authored):
    number: int
    title: str
    state: str
    pull_request: object = None

    def fact(self) -> Issue:
        is_open = self.state == "open"
        return Issue(
            number=self.number, url=self.html_url, title=self.title, body=self.body, author=self.author, open=is_open
        )


class PullReply(Authored):
    number: int
    state: str
    merged_at: str = ""
    head_sha: str = _at("head", "sha")
    head_label: str = _at("head", "label")
    head_repo: int = _at("head", "repo_id", default=0)
    base_repo: int = _at("base", "repo_id", default=0)
    base_ref: str = _at("base", "ref")

    def fact(self) -> PullRequest:
        return PullRequest(
            number=self.number,
            url=self.html_url,
            body=self.body,
            state="merged" if self.merged_at else "open" if self.state == "open" else "closed",
            head=self.head_sha,
            base=self.base_ref,
        )


class CommentReply(Authored):
    path: str = ""
    line: int = Field(0, validation_alias=AliasChoices("line", "original_line", "position"))
    diff_hunk: str = ""
    pull_request_review_id: int = 0
    resolver: object = None

    def fact(self, kind: str) -> Comment:
        return Comment(
            id=f"{kind}-{self.id}",
            author=self.author,
            body=self.body,
            url=self.html_url,
            place=f"{self.path}:{self.line}" if self.line else self.path,
            hunk="\n".join(self.diff_hunk.splitlines()[-MAX_HUNK_LINES:]),
            outsider=self.author_association not in _MEMBERS,
        )


class ReviewReply(CommentReply):
    state: str
    commit_id: str = ""
    dismissed: bool = False
    comments_count: int = 0


class Status(Json):
    id: int
    context: str
    state: str = Field(validation_alias=AliasChoices("state", "status"))
    description: str = ""
    target_url: str = ""

    def fact(self) -> CiResult:
        failed = self.state in ("error", "failure")
        return CiResult(
            id=f"status-{self.id}",
            name=self.context,
            state="pending" if self.state == "pending" else "failed" if failed else "passed",
            url=self.target_url,
            summary=self.description,
        )


class Statuses(Json):
    sha: str
    statuses: list[Status] = Field(default_factory=list)
