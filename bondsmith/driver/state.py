"""A Feature's state. It holds only what is open, so it stays small however long the run."""

from enum import StrEnum
from typing import Literal

from pydantic import Field

from bondsmith.base.errors import BadInput, nearest
from bondsmith.base.frozen import Frozen
from bondsmith.config.budget import Budget, Spent
from bondsmith.driver.plan import Plan
from bondsmith.facts.decisions import Decision, Question
from bondsmith.facts.scope import Commits, Scope
from bondsmith.facts.tasks import Task
from bondsmith.flow.resolved import Part
from bondsmith.flow.schema import Step
from bondsmith.verbs.verdict import Verdict

Heads = dict[str, str]  # a commit, by repo
Rest = Literal["interrupted", "held", "waiting"]
RESTS: tuple[Rest, ...] = ("interrupted", "held", "waiting")
Status = Literal["ready", "running", "done"] | Rest


class Stage(StrEnum):
    """Where a Step is, in the order in which it gets there."""

    WHEN = "when"
    PRE = "pre"
    WORK = "work"
    GROUPS = "groups"
    POST = "post"


class Lane(Frozen):
    """One walk through a list of Steps: a Task's, or a Phase's own."""

    phase: str
    part: Part
    task: str = ""
    index: int = 0
    stage: Stage = Stage.WHEN
    status: Literal["running"] | Rest = "running"
    reason: str = ""  # why it rests
    waits_for: str = ""  # what it is queued for
    token: int = 0  # of the effect under way, or 0

    commits: dict[str, Commits]
    candidate: Heads = Field(default_factory=dict)  # judged in place of its own: a merge, or a read-only Step's HEAD
    onto: str = ""  # the commit that it is being merged into
    upstream: str = ""  # set on a lane that `sync` made: the base branch's new tip
    lineage: int = 0  # changes whenever the Driver moves HEAD itself, after which the Worker's clone is outdated
    starts: dict[str, Heads] = Field(default_factory=dict)  # by Step: where it began, unless it is the last one's start

    attempts: dict[str, int] = Field(default_factory=dict)  # by Step: its latest attempt's number
    tries: dict[str, int] = Field(default_factory=dict)  # by Step: failures since it last passed or was resumed
    setbacks: dict[str, int] = Field(default_factory=dict)  # by Step: how often a failure sent work to it
    spent: Spent = Spent()  # on this Step
    failure: str = ""  # the attempt whose verdicts the next Worker is shown
    note: str = ""

    began: Heads = Field(default_factory=dict)  # where this attempt began, if it was cut off and has commits since
    skip_work: bool = False  # judge what is there
    on_failure: Literal["retry", "retry_free", "hold", "hold_for_budget"] = "retry"
    attended: bool = False  # the user has had this attempt's interactive session
    problem: str = ""  # the work itself failed, so no verdict can pass this attempt
    mishap: str = ""
    gave_up: bool = False
    chosen: tuple[str | Verdict, ...] = ()  # the Postconditions that apply; a Verdict stands for an unknown `when`
    questions: dict[str, Question] = Field(default_factory=dict)
    allowed_seen: int = 0  # how many tests the user had allowed when it was last judged

    @property
    def heads(self) -> Heads:
        return {repo: commits.head for repo, commits in self.commits.items()}

    def moved(self, heads: Heads) -> "Lane":
        return self.but(
            commits={repo: each.but(head=heads.get(repo, each.head)) for repo, each in self.commits.items()}
        )


class Halt(Frozen):
    """Why a Phase rests outside any Step."""

    status: Rest
    reason: str


class State(Frozen):
    name: str
    made: str = ""  # when; it tells this Feature from an earlier one of the same name
    plan: Plan = Field(exclude=True)
    bases: Heads  # the base branch, as far as it is merged in
    heads: Heads  # the Feature's branch
    records: dict[str, Heads] = Field(default_factory=dict)  # by repo, then name: recorded outside any Task

    finished: tuple[str, ...] = ()  # Phases
    phase: str = ""  # the open one
    phase_base: Heads = Field(default_factory=dict)
    part: Literal["before", "graph", "steps", "after"] = "before"
    graph_token: int = 0
    done_tasks: tuple[str, ...] = ()  # of the open Phase
    lanes: dict[str, Lane] = Field(default_factory=dict)  # by Task id; "" is the Phase's own
    rounds: dict[str, dict[str, int]] = Field(default_factory=dict)  # by Phase that can run again: attempt numbers
    halt: Halt | None = None

    through: bool = False  # go on into later Phases
    draining: bool = False
    width: int = 1  # how many Tasks may be under way at once
    counter: int = 0  # the source of tokens and lineages
    resumes: int = 0
    syncs: int = 0

    budget: Budget = Budget()
    step_budget: Budget = Budget()
    spent: Spent = Spent()
    allowed: tuple[str, ...] = ()
    decisions: dict[str, Decision] = Field(default_factory=dict)

    @property
    def branch(self) -> str:
        return f"bondsmith/{self.name}"

    @property
    def next_phase(self) -> str:
        """The open Phase, or else the next of the chain."""
        return self.phase or next((each.name for each in self.plan.flow.chain if each.name not in self.finished), "")

    @property
    def status(self) -> Status:
        statuses = {lane.status for lane in self.lanes.values()} | ({self.halt.status} if self.halt else set())
        if self.graph_token or "running" in statuses:
            return "running"
        resting = next((rest for rest in RESTS if rest in statuses), None)
        return resting or ("interrupted" if self.phase else "ready" if self.next_phase else "done")

    @property
    def questions(self) -> dict[str, Question]:
        return {key: question for lane in self.lanes.values() for key, question in lane.questions.items()}

    @property
    def open_questions(self) -> list[Question]:
        answered = {(key, decision.digest) for key, decision in self.decisions.items()}
        return [each for each in self.questions.values() if each.open and (each.id, each.digest) not in answered]

    def question(self, named: str) -> Question:
        """A Question can also be named without its Task, where that leaves no doubt."""
        questions = self.questions
        keys = [named] if named in questions else [key for key in questions if key.partition("/")[2] == named]
        if len(keys) == 1:
            return questions[keys[0]]
        what = f"has {'several decisions' if keys else 'no decision'} {named!r} to make"
        fix = nearest(named, keys or questions) if questions else f"see bondsmith status {self.name}"
        raise BadInput(what, where=self.name, fix=fix)

    def steps_of(self, lane: Lane) -> tuple[Step, ...]:
        return self.plan.phase(lane.phase).part(lane.part)

    def step_of(self, lane: Lane) -> Step:
        return self.steps_of(lane)[lane.index]

    def task_of(self, lane: Lane) -> Task | None:
        if not lane.upstream:
            return self.plan.graphs[lane.phase][lane.task] if lane.task else None
        repo = self.plan.repos[next(iter(lane.commits))]
        goal = f"The base branch, {repo.base_branch}, has moved. Merge it in, and keep the behaviour of both sides."
        allowed = {name for tasks in self.plan.graphs.values() for t in tasks.values() for name in t.may_change_tests}
        return Task(id=lane.task, goal=goal, repo=repo.name, kind="refactor", may_change_tests=tuple(sorted(allowed)))

    def attempt_of(self, lane: Lane) -> str:
        """The folder of its current attempt, among the Feature's attempts."""
        step = self.step_of(lane).name
        return f"{lane.phase}/{lane.task or '_'}/{step}/{lane.attempts.get(step, 0)}"


def scope_of(state: State, lane: Lane) -> Scope:
    steps, task = state.steps_of(lane), state.task_of(lane)
    ended = lane.stage in (Stage.GROUPS, Stage.POST)
    record = steps[lane.index].record if ended else None

    def judged(repo: str, commits: Commits) -> Commits:
        head = lane.candidate.get(repo, commits.head) if ended else commits.head
        records = commits.records | ({record: head} if record else {})
        return commits.but(head=head, records=records, fork=state.bases[repo])

    inherited = [name for records in state.records.values() for name in records]
    expected = [*inherited, *(step.record for step in steps[: lane.index + ended] if step.record)]
    return Scope.model_construct(
        feature=state.name,
        repos=state.plan.repos,
        commits={repo: judged(repo, commits) for repo, commits in lane.commits.items()},
        task=task,
        kind=task.kind if task else state.plan.kind,
        allowed=tuple(dict.fromkeys((*(task.may_change_tests if task else ()), *state.allowed))),
        expected_records=tuple(dict.fromkeys(expected)),
        decisions=state.decisions,
    )
