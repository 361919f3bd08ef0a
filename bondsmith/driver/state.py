"""A Feature's state. It holds only what is open, so it stays small however long the run."""

from enum import StrEnum
from typing import Literal, get_args

from pydantic import Field

from bondsmith.base.errors import BadInput, nearest
from bondsmith.base.events import Cause, Heads, Place, Rest, Status, attempt_path
from bondsmith.base.frozen import FieldsOf, Frozen
from bondsmith.base.names import BRANCH_PHASE, Part, branch_of, phase_command
from bondsmith.config.budget import DEFAULT_BUDGET, Budget, Spent
from bondsmith.driver.plan import Plan
from bondsmith.facts.scope import Commits, Decision, Libraries, Question, Scope
from bondsmith.facts.tasks import Task
from bondsmith.facts.uses import libraries_of
from bondsmith.flow.actions import INTEGRATE, READ_FEEDBACK
from bondsmith.flow.evaluation import Chosen
from bondsmith.flow.schema import Step
from bondsmith.verbs.conditions import parse
from bondsmith.verbs.verdict import Verdict
from bondsmith.verbs.vocabulary.gates import GateFailedAt

RESTS: tuple[Rest, ...] = get_args(Rest)


class Stage(StrEnum):
    """Where a Step is, in the order in which it gets there."""

    WHEN = "when"
    PRE = "pre"
    WORK = "work"
    GROUPS = "groups"
    POST = "post"


# How much of the Postconditions is being judged. "the_rest" is all of them too, once the first two have found nothing.
Judging = Literal["without_runs", "quick_runs", "the_rest", "all"]


class Taken(Frozen):
    """The kept work, with the tests that the tester has made on top of it."""

    work: Heads
    has_new_tests: bool


class KeptWork(Frozen):
    """The commits of later Steps, while a lane is back at the Step that writes its tests. See `tester`."""

    tester: str  # these three are Steps
    implementer: str
    failed_step: str
    failed_attempt: str  # its folder
    tests: Heads  # where the tester's Step last ended
    work: Heads
    has_new_tests: bool = False  # known once that Step has passed again


class Withholding(Frozen):
    """A lane's latest set of withheld tests. See `withheld`."""

    step: str  # the tester's
    folder: int
    is_owed: bool = False  # the last set was revealed, and the tester has yet to be asked for this one
    has_files: bool = False
    exposed: bool = False  # they may be in git's objects
    seen: bool = False  # and an implementer has run since
    added: bool = False  # the lane's commits have them


class Attempt(Frozen):
    """What a lane knows of its current attempt at a Step. Each new attempt starts with a blank one."""

    skip_work: bool = False  # judge what is there
    on_failure: Literal["retry", "retry_free", "hold", "hold_for_budget"] = "retry"
    attended: bool = False  # the user has had the interactive session
    began: Heads = Field(default_factory=dict)  # where it began, if it was cut off and has commits since
    onto: str = ""  # the commit that the lane is being merged into
    candidate: Heads = Field(default_factory=dict)  # judged in place of HEAD: a merge, or a read-only Step's commits
    problem: str = ""  # the work itself failed, so no verdict can pass this attempt
    gave_up: bool = False  # then `problem` is the Worker's reason
    worker_ending: str = ""  # how a Worker ended, if not by finishing; it explains a failure, and causes none
    counted: Spent = Spent()  # as much of its spending as the lane and the Feature have counted
    is_told: bool = False  # a session of it was ended, for the next to read a note
    chosen: Chosen = ()  # the Postconditions that apply
    judging: Judging = "all"
    about: dict[str, Commits] = Field(default_factory=dict)  # judged in place of the lane's commits, out of turn
    kept: tuple[Verdict, ...] = ()  # of an earlier attempt on those commits: see `Basis`
    taken: Taken | None = None  # then `candidate` has the same tests without the code
    tests_stand: bool = False  # the tester was shown the failure, and has changed no test

    @property
    def is_early(self) -> bool:
        return self.judging in ("without_runs", "quick_runs")


class Basis(Frozen):
    """What the verdicts of a Step that passed rest on."""

    phase: str
    part: Part
    step: str
    commits: dict[str, Commits]
    inputs: dict[str, str] = Field(default_factory=dict)  # a digest of each, by name
    kept: tuple[Verdict, ...] = ()  # those that rest on no input, and were about their moment, such as `committed`
    of_tasks: tuple[str, ...] = ()  # set where it stands for Tasks: their conditions about the Feature's documents
    outdated: str = ""  # why it has to be judged again, once that is known

    @property
    def key(self) -> str:
        return f"{self.phase}/{self.step}"


class Proven(Frozen):
    """How far one repo is proven: these conditions hold from the base branch's commit to `head`."""

    head: str
    conditions: tuple[str, ...]
    config: str  # its digest, or empty if that was not the same throughout
    environment: str


class PassedWith(Frozen):
    """A consumer's commit on which every Gate has passed, and the commit of each library that they had."""

    head: str
    config: str  # its digest
    used: Heads


class OutOfTurn(Frozen):
    """Marks a lane that judges a Step again, or proves commits, ahead of what the Feature was doing."""

    last: str  # the Step after which it ends
    reason: str
    step: Step | None = None  # that Step, if it is in no Flow
    judges: str = ""  # the key of the Basis that such a Step judges again, if it is not there to prove commits
    consumer: str = ""  # the repo whose Gates such a Step runs because a library has changed
    back_to: "Lane | None" = None  # the lane whose place it has taken


class Lane(Frozen):
    """One walk through a list of Steps: a Task's, or a Phase's own."""

    phase: str
    part: Part
    task: str = ""
    index: int = 0  # of the current Step
    stage: Stage = Stage.WHEN
    attempt: Attempt = Attempt()
    status: Literal["running"] | Rest = "running"
    cause: Cause | None = None  # why it rests
    reason: str = ""  # the same, for people
    waits_for: str = ""  # what it is queued for
    token: int = 0  # of the effect under way, or 0

    commits: dict[str, Commits]
    libraries: Libraries = Libraries()  # in a Task, the other repos' commits: see `consumers`
    upstream: str = ""  # set on a lane that `sync` made: the base branch's new tip
    automatic: bool = False  # an action asked for that, and not the user
    behind: bool = False  # `sync` has moved the branch since this Task left it
    out_of_turn: OutOfTurn | None = None
    lineage: int = 0  # changes whenever the Driver moves HEAD itself, after which the Worker's clone is outdated
    starts: dict[str, Heads] = Field(default_factory=dict)  # by Step: where it began, unless it is the last one's start

    attempt_numbers: dict[str, int] = Field(default_factory=dict)  # by Step: of its latest attempt
    failures: dict[str, int] = Field(default_factory=dict)  # by Step: since it last passed or was resumed
    failed_early: dict[str, tuple[Heads, ...]] = Field(default_factory=dict)  # by Step: the commits of those that did
    gates_passed: dict[str, str] = Field(default_factory=dict)  # by repo and Gate: the last commit on which it did
    retries: dict[str, int] = Field(default_factory=dict)  # by Step: how often a failure sent work to it
    spent: Spent = Spent()  # on this Step, since it was resumed
    spent_before: dict[str, Spent] = Field(default_factory=dict)  # the same, by Step, of those that it has left
    failed_attempt: str = ""  # the folder of the attempt whose verdicts the next Worker is shown
    kept_work: KeptWork | None = None
    withholding: Withholding | None = None
    free_failure: str = ""  # the Step that has yet to judge kept work by new tests. To fail by the code costs nothing
    note: str = ""  # the user's, for the next Worker
    questions: dict[str, Question] = Field(default_factory=dict)
    allowed_seen: int = 0  # how many tests the user had allowed when it was last judged

    passed: dict[str, Basis] = Field(default_factory=dict)  # by Step, in a Task
    documents: dict[str, str] = Field(default_factory=dict)  # digests of the Task's own, as last seen
    proven: dict[str, Proven] = Field(default_factory=dict)  # of a Task that pushes before it is integrated
    reviewed: Heads = Field(default_factory=dict)  # what the last review saw, once a fix has changed it
    fixes: int = 0  # rounds of review and fix, since it was resumed

    def numbered(self, step: str) -> "Lane":
        """Returns the lane at its next attempt at a Step."""
        return self.but(attempt_numbers=self.attempt_numbers | {step: self.attempt_numbers.get(step, 0) + 1})

    def spending_on(self, step: str, *, after: str) -> "Lane":
        """Returns the lane with what it has spent on a Step that it comes to, so that a return renews no budget."""
        by_step = self.spent_before | {after: self.spent}
        spent = by_step.pop(step, Spent())
        return self.but(spent=spent, spent_before={name: each for name, each in by_step.items() if each != Spent()})

    def with_budgets_renewed(self) -> "Lane":
        return self.but(spent=Spent(), spent_before={})

    def has_only_failed_early(self, step: str) -> bool:
        """Whether a Step has failed, and no Worker has yet been told the verdicts of its full runs."""
        return len(self.failed_early.get(step, ())) == self.failures.get(step, 0) > 0

    def with_attempt(self, **fields: FieldsOf[Attempt]) -> "Lane":
        return self.but(attempt=self.attempt.model_copy(update=fields))

    def running(self, stage: Stage) -> "Lane":
        return self.but(stage=stage, status="running", cause=None, reason="", token=0)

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
    cause: Cause | None = None


class Note(Frozen):
    """What the user has told the Workers of one Task, or of all."""

    task: str = ""
    text: str
    is_read: bool = False

    def is_for(self, lane: Lane) -> bool:
        return self.task in ("", lane.task)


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
    graph_phase: str = ""  # whose Task graph was last asked for
    done_tasks: tuple[str, ...] = ()  # of the open Phase
    lanes: dict[str, Lane] = Field(default_factory=dict)  # by Task id; "" is the Phase's own
    rounds: dict[str, dict[str, int]] = Field(default_factory=dict)  # by Phase, or dropped Task: attempt numbers
    done_before: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # the Tasks of a Phase that is to run again
    halt: Halt | None = None
    stopped: dict[str, str] = Field(default_factory=dict)  # the reason, by each Task that was stopped before it began
    notes: tuple[Note, ...] = ()

    # Of a Feature that follows another: see `stacking`.
    has_base: bool = False
    is_queued: bool = False  # the next Phase is to begin as soon as it has
    base_token: int = 0
    stacks: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # by repo: the Features under it, the last first

    passed: dict[str, Basis] = Field(default_factory=dict)  # of the Steps that read the Feature's documents
    graphs_read: dict[str, dict[str, str]] = Field(default_factory=dict)  # by Phase: digests of its graph's documents
    proven: dict[str, Proven] = Field(default_factory=dict)  # by repo
    passed_with: dict[str, PassedWith] = Field(default_factory=dict)  # by repo that uses another
    documents: dict[str, str] | None = None  # digests of the Feature's, as last seen
    inputs: dict[str, str] = Field(default_factory=dict)  # digests of the config and environment, at the last command
    reopened: dict[str, int] = Field(default_factory=dict)  # how often work was done again, since the last command

    through: bool = False  # go on into later Phases
    until: str = ""  # or only as far as this one, which was open when an earlier one had to be opened again
    draining: bool = False
    width: int = 1  # how many Tasks may be under way at once
    counter: int = 0  # the source of tokens and lineages
    resumes: int = 0
    syncs: int = 0
    proofs: int = 0  # how many Steps of the Driver's own have proven the branch
    gate_seconds: dict[str, float] = Field(default_factory=dict)  # by repo and Gate: how long its last run took

    budget: Budget = Budget()  # as the user set it
    step_budget: Budget = Budget()
    spent: Spent = Spent()
    unpriced: str = ""  # a model that has used tokens at no known cost since the last `resume`
    allowed: tuple[str, ...] = ()
    decisions: dict[str, Decision] = Field(default_factory=dict)

    @property
    def branch(self) -> str:
        return branch_of(self.name)

    @property
    def limit(self) -> Budget:
        """The Feature's budget, with the default in each unit that the user left out."""
        return self.budget.over(DEFAULT_BUDGET)

    def needs_prices(self, step: Step) -> bool:
        """Whether the user has bounded the Step in dollars alone, which cannot be done for a model with no price."""
        budget = self.budget.within(step.budget.over(self.step_budget))
        return budget.usd is not None and budget.tokens is None

    @property
    def next_phase(self) -> str:
        """The open Phase, or else the next of the chain."""
        return self.phase or next((each.name for each in self.plan.flow.chain if each.name not in self.finished), "")

    @property
    def status(self) -> Status:
        statuses = {lane.status for lane in self.lanes.values()} | ({self.halt.status} if self.halt else set())
        if self.graph_token or self.base_token or "running" in statuses:
            return "running"
        resting = next((rest for rest in RESTS if rest in statuses), None)
        return resting or ("interrupted" if self.phase else "ready" if self.next_phase else "done")

    @property
    def tokens(self) -> set[int]:
        """Those of the effects whose results are awaited."""
        return {self.graph_token, self.base_token, *(lane.token for lane in self.lanes.values())} - {0}

    @property
    def lacks_base(self) -> bool:
        return bool(self.plan.after) and not self.has_base

    @property
    def waits_for_base(self) -> bool:
        """Whether it rests only because the Feature that it follows does."""
        return bool(self.halt and self.halt.cause == "earlier_feature")

    @property
    def tasks_to_come(self) -> list[str]:
        """Those that the Driver knows of, and that have not begun."""
        graph = self.plan.graphs.get(self.phase, {}) if self.part == "steps" else {}
        begun = {*self.done_tasks, *self.lanes}
        unread = (task.id for phase in self.plan.added for task in self.plan.unread(phase))
        return [*(key for key in graph if key not in begun), *unread]

    @property
    def questions(self) -> dict[str, Question]:
        return {key: question for lane in self.lanes.values() for key, question in lane.questions.items()}

    @property
    def open_questions(self) -> list[Question]:
        return [question for lane in self.lanes.values() for question in self.open_in(lane)]

    def open_in(self, lane: Lane) -> list[Question]:
        answered = {(key, decision.digest) for key, decision in self.decisions.items()}
        return [each for each in lane.questions.values() if each.open and (each.id, each.digest) not in answered]

    def lane_asking(self, question: Question) -> Lane:
        return next(lane for lane in self.lanes.values() if question.id in lane.questions)

    def question(self, named: str) -> Question:
        """Finds a Question by its id, which may leave out the Task where that leaves no doubt."""
        questions = self.questions
        keys = [named] if named in questions else [key for key in questions if key.partition("/")[2] == named]
        if len(keys) == 1:
            return questions[keys[0]]
        what = f"has {'several decisions' if keys else 'no decision'} {named!r} to make"
        fix = nearest(named, keys or questions) if questions else f"see bondsmith status {self.name}"
        raise BadInput(what, where=self.name, fix=fix)

    def passed_before(self, repo: str, commit: str) -> Heads:
        """Returns the other repos' commits with which a commit of this one's branch is best known to pass."""
        passed = self.passed_with.get(repo)
        used = passed.used if passed and (commit == passed.head or commit != self.bases[repo]) else {}
        return {name: used.get(name, base) for name, base in self.bases.items() if name != repo}

    def has_read_graph(self, phase: str) -> bool:
        return phase in self.finished or (phase == self.phase and self.part in ("steps", "after"))

    def steps_of(self, lane: Lane) -> tuple[Step, ...]:
        if lane.out_of_turn and lane.out_of_turn.step:
            return (lane.out_of_turn.step,)
        return self.plan.phase(lane.phase).part(lane.part)

    def step_of(self, lane: Lane) -> Step:
        return self.steps_of(lane)[lane.index]

    def task_of(self, lane: Lane) -> Task | None:
        if not lane.upstream:
            phase = self.phase if lane.phase == BRANCH_PHASE else lane.phase
            return self.plan.graphs[phase][lane.task] if lane.task else None
        repo = self.plan.repos[next(iter(lane.commits))]
        goal = f"The base branch, {repo.base_branch}, has moved. Merge it in, and keep the behaviour of both sides."
        return Task(id=lane.task, goal=goal, repo=repo.name, kind="refactor")

    def allowed_in(self, lane: Lane) -> tuple[str, ...]:
        """Returns the tests that the user lets the lane's commits change. The whole branch has those of every Task."""
        task = self.task_of(lane)
        names = task.may_change_tests if task else ()
        if lane.upstream or lane.phase == BRANCH_PHASE:
            names = self.allowed_in_tasks
        return tuple(dict.fromkeys((*names, *self.allowed)))

    @property
    def allowed_in_tasks(self) -> tuple[str, ...]:
        graphs = self.plan.graphs.values()
        return tuple(sorted({name for tasks in graphs for t in tasks.values() for name in t.may_change_tests}))

    def place_of(self, lane: Lane) -> Place:
        step = self.step_of(lane).name
        return Place(phase=lane.phase, task=lane.task or None, step=step, attempt=lane.attempt_numbers.get(step, 0))

    def attempt_of(self, lane: Lane) -> str:
        """Returns the folder of the lane's current attempt, among the Feature's attempts."""
        return attempt_path(self.place_of(lane))

    def rerun_of(self, lane: Lane) -> str:
        """Returns the id under which a failed Gate's result may be used again.

        It changes, so that the Gate runs again, after `resume`, and for a Step that has nothing else to try.
        """
        step = self.step_of(lane)
        failures = 0 if step.all_workers or step.retry_from else lane.failures.get(step.name, 0)
        return f"{self.name}@{self.made}/{self.resumes}/{failures}" if self.resumes or failures else ""

    def outdated_documents(self, lane: Lane) -> tuple[str, ...]:
        """Returns the documents that the lane's Workers must write afresh, and so are not given.

        Those are a read-only Step's reports on a Task's earlier commits. One that just failed is kept, to be fixed.
        """
        step = self.step_of(lane)
        just_failed = lane.failed_attempt.split("/")[-2:-1] == [step.name]
        again = (lane.task or lane.reviewed) and lane.attempt_numbers[step.name] > 1
        return step.documents if step.read_only and again and not just_failed else ()


def revise_command(state: State) -> str:
    """Returns the command that takes in feedback on a pull request. Empty where the Flow has no such Phase."""
    repeated = (phase for phase in state.plan.flow.phases if phase.repeat)
    found = (phase.name for phase in repeated if any(step.action == READ_FEEDBACK for step in phase.all_steps))
    return next((phase_command(name, state.name) for name in found), "")


def scope_of(state: State, lane: Lane) -> Scope:
    """Returns what the lane's conditions are about at its current Stage. A merge is a change to what it went into."""
    steps, task = state.steps_of(lane), state.task_of(lane)
    ended = lane.stage in (Stage.GROUPS, Stage.POST)
    record = steps[lane.index].record if ended else None

    def judged(repo: str, commits: Commits) -> Commits:
        head = lane.attempt.candidate.get(repo, commits.head) if ended else commits.head
        records = commits.records | ({record: head} if record else {})
        base = lane.attempt.onto if ended and steps[lane.index].action == INTEGRATE else ""
        base = base or commits.base
        fork = base if base == lane.upstream else state.bases[repo]
        return commits.but(base=base, head=head, records=records, fork=fork)

    inherited = [name for records in state.records.values() for name in records]
    expected = [*inherited, *(step.record for step in steps[: lane.index + ended] if step.record)]
    commits = {repo: judged(repo, each) for repo, each in (lane.attempt.about or lane.commits).items()}
    return Scope.model_construct(
        feature=state.name,
        repos=state.plan.repos,
        commits=commits,
        libraries=_libraries(state, lane, commits),
        task=task,
        kind=task.kind if task else "behaviour" if lane.phase == BRANCH_PHASE else state.plan.kind,
        revise=revise_command(state),
        merges_base=bool(lane.upstream),
        allowed=state.allowed_in(lane),
        allowed_in_feature=state.allowed_in_tasks if ended else (),
        expected_records=tuple(dict.fromkeys(expected)),
        decisions=state.decisions,
    )


def _libraries(state: State, lane: Lane, commits: dict[str, Commits]) -> Libraries:
    if len(state.heads) == 1:
        return Libraries()
    own = lane.heads | {repo: each.head for repo, each in commits.items()}
    if lane.phase == BRANCH_PHASE:
        before = {repo: state.passed_before(repo, each.base) for repo, each in commits.items()}
        return Libraries(heads=state.heads | own, before=before, forks=state.bases)
    if lane.task:
        step, pinned = state.step_of(lane), lane.libraries
        used = ((repo, name) for repo in pinned.before for name in libraries_of(state.plan.repos, repo))
        has_moved = any(pinned.before[repo][name] != pinned.heads[name] for repo, name in used)
        is_red = step.edits and any(parse(text).verb is GateFailedAt for group in step.post for text in group.post)
        return pinned.but(heads=state.heads | pinned.heads | own, forks=state.bases, may_be_red=has_moved and is_red)
    bases = {repo: each.base for repo, each in commits.items() if each.base != each.head}
    return Libraries(heads=state.heads | own, before=dict.fromkeys(commits, bases) if bases else {}, forks=state.bases)
