"""The in-toto Statement that a proof is."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bondsmith import __version__
from bondsmith.base.formats import Format
from bondsmith.base.frozen import Frozen
from bondsmith.config.repo import RepoConfig
from bondsmith.facts.scope import Commits, Decision, Repo, Scope
from bondsmith.facts.tasks import Kind
from bondsmith.verbs.verdict import Verdict

FORMAT = Format()
Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]


class Digest(Frozen):
    commit: Sha = Field(alias="gitCommit")


class Subject(Frozen):
    name: str
    digest: Digest


class ProvenRepo(Frozen):
    base_branch: str
    base: Sha
    head: Sha
    config: RepoConfig  # its Gates, and what counts as tests
    config_source: str


class ProvenStep(Frozen):
    phase: str = ""
    task: str = ""
    title: str = ""  # of the Task
    step: str
    kind: Kind
    allowed: tuple[str, ...]
    commits: dict[str, Commits]
    expected_records: tuple[str, ...] = ()
    configs: dict[str, RepoConfig] = Field(default_factory=dict)  # by repo, where it was judged by an earlier config
    conditions: tuple[Verdict, ...]

    @classmethod
    def of(cls, phase: str, step: str, scope: Scope, verdicts: Sequence[Verdict], now: Mapping[str, Repo]) -> Self:
        configs = {name: scope.repos[name].config for name in scope.commits}
        return cls(
            phase=phase,
            task=scope.task.id if scope.task else "",
            title=scope.task.title if scope.task else "",
            step=step,
            configs={name: config for name, config in configs.items() if config != now[name].config},
            conditions=tuple(verdicts),
            **{key: getattr(scope, key) for key in ("kind", "allowed", "commits", "expected_records")},
        )

    @property
    def place(self) -> str:
        return "/".join(part for part in (self.phase, self.task, self.step) if part)


class Predicate(Frozen):
    format: Literal[1] = 1
    bondsmith: str = __version__
    feature: str = ""  # empty in a proof by `check`
    flow: str
    holds: bool
    repos: dict[str, ProvenRepo] = Field(min_length=1)
    decisions: dict[str, Decision] = Field(default_factory=dict)
    steps: tuple[ProvenStep, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _knows_its_repos(self) -> Self:
        if unknown := {name for step in self.steps for name in (*step.commits, *step.configs)} - set(self.repos):
            raise ValueError(f"a Step is about {min(unknown)!r}, which is not among the repos")
        return self


class Statement(Frozen):
    type: Literal["https://in-toto.io/Statement/v1"] = Field(default="https://in-toto.io/Statement/v1", alias="_type")
    subject: tuple[Subject, ...]
    predicate_type: Literal["urn:bondsmith:proof:v1"] = Field(default="urn:bondsmith:proof:v1", alias="predicateType")
    predicate: Predicate

    @model_validator(mode="after")
    def _is_about_its_heads(self) -> Self:
        if self.subject != _subjects(self.predicate):
            raise ValueError("its subject is not the commit that it proves")
        return self

    @classmethod
    def about(cls, predicate: Predicate) -> Self:
        return cls(subject=_subjects(predicate), predicate=predicate)


def _subjects(predicate: Predicate) -> tuple[Subject, ...]:
    repos = sorted(predicate.repos.items())
    return tuple(Subject(name=name, digest=Digest(gitCommit=repo.head)) for name, repo in repos)


def proven_repo(repo: Repo, base: str, head: str) -> ProvenRepo:
    """Describes a repo without its origin, which may be a path on this machine."""
    return ProvenRepo(
        base_branch=repo.base_branch, base=base, head=head, config=repo.config, config_source=repo.config_source
    )
