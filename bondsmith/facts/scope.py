"""What a Step's conditions are about: its commits, its Task, and what the user was asked and has said."""

import hashlib
import json
from typing import Literal

from pydantic import Field

from bondsmith.base.frozen import Frozen
from bondsmith.config.repo import Gate, RepoConfig
from bondsmith.facts.needs import MissingFact
from bondsmith.facts.tasks import Kind, Task


def digest_of(content: object, length: int = 16) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:length]


Answer = Literal["accept", "reject", "edit"]
NeededBy = Literal["code", "tests"]


class Question(Frozen):
    """Something for the user to decide. One that is not open was settled by a rule, which the user can overrule."""

    id: str
    summary: str
    digest: str  # of what is asked: a Decision about other content does not answer it
    open: bool = True
    detail: str = ""


class Decision(Frozen):
    answer: Answer
    digest: str
    reason: str = ""  # with `edit`, the user's own wording


class Repo(Frozen):
    """A repo as it was pinned when the Feature was made."""

    name: str
    origin: str  # the path or URL that the user gave
    base_branch: str
    config: RepoConfig
    config_source: str
    triage: str = "[]"  # the text of its Triage rules
    depends: dict[str, NeededBy] = Field(default_factory=dict)  # the other repos whose packages its manifests name

    @property
    def uses(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.config.uses, *self.depends)))


class Libraries(Frozen):
    """The commits at which a repo's Gates find the repos that it uses. Empty where there is only one repo."""

    heads: dict[str, str] = Field(default_factory=dict)
    before: dict[str, dict[str, str]] = Field(default_factory=dict)  # by consumer: those that its base last passed with
    forks: dict[str, str] = Field(default_factory=dict)  # where each is on its base branch
    may_adapt: bool = False  # the work is a Task's, whose base need only pass with those
    may_be_red: bool = False  # its Step has to leave a failing test, which a library's change may have done for it


class WithheldTests(Frozen):
    """The files that a tester withheld, and the Driver's commit that adds them."""

    commit: str
    tests: tuple[str, ...]
    data: tuple[str, ...] = ()  # those that no runner reads as source
    seen: bool = False  # an implementer has run since they reached git, so they count as revealed

    @property
    def files(self) -> tuple[str, ...]:
        return (*self.tests, *self.data)


class Commits(Frozen):
    """Where a Step stands in one repo."""

    base: str  # where the Task began; outside one, the Phase
    head: str
    start: str  # HEAD when this Step began
    fork: str = ""  # the commit of the base branch that the Feature builds on
    records: dict[str, str] = Field(default_factory=dict)
    merged: bool = False  # the base has moved under the Task, which lifts the freeze on tests
    frozen: str = ""  # the last proven fix, or the tester's return: from then on the freeze is at this commit
    withheld: WithheldTests | None = None  # once they are added
    revealed: tuple[str, ...] = ()  # the files that were withheld from an earlier proof, which failed

    def named(self, name: str) -> str:
        if commit := {"HEAD": self.head, "base": self.base}.get(name) or self.records.get(name):
            return commit
        if name == "start":
            return self.start
        raise MissingFact(f"no Step has recorded {name}")


class Scope(Frozen):
    feature: str = ""
    repos: dict[str, Repo]  # all of the Feature's
    commits: dict[str, Commits]  # of the Task's repo; outside a Task, of every repo
    libraries: Libraries = Libraries()
    task: Task | None = None
    kind: Kind = "behaviour"
    kind_from_diff: bool = False  # nobody has named the kind, so a change that alters no behaviour needs no red
    revise: str = ""  # the command that runs the Flow's Phase for a pull request's feedback, if it has one
    merges_base: bool = False  # the Task is the Driver's, to merge a base branch in: its change is the whole Feature
    allowed: tuple[str, ...] = ()  # tests and files, from `may_change_tests` and `allow`
    allowed_in_feature: tuple[str, ...] = ()  # the `may_change_tests` of all its Tasks
    expected_records: tuple[str, ...] = ()  # what the Steps up to this one record
    decisions: dict[str, Decision] = Field(default_factory=dict)

    @classmethod
    def of_change(cls, repo: Repo, base: str, head: str) -> "Scope":
        """Returns the scope of one repo's commits from `base` to `head`, outside any Feature."""
        return cls(repos={repo.name: repo}, commits={repo.name: Commits(base=base, head=head, start=base, fork=base)})

    def with_gates(self, repo: str, gates: dict[str, Gate]) -> "Scope":
        """Returns the scope with some Gates added to a repo's config, or put in the place of those so named."""
        own = self.repos[repo]
        return self.but(repos=self.repos | {repo: own.but(config=own.config.with_gates(gates))}) if gates else self

    def question_id(self, local: str) -> str:
        """A Question's id within the Feature, from its id within the Task."""
        return f"{self.task.id}/{local}" if self.task else local

    def decision(self, question_id: str, digest: str) -> Decision | None:
        found = self.decisions.get(question_id)
        return found if found and found.digest == digest else None
