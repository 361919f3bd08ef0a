"""A Driver with no supervisor: the test answers its effects, in any order."""

from bondsmith.config.repo import RepoConfig
from bondsmith.driver.effects import Act, Gather, Launch, Merge, ReadGraph
from bondsmith.driver.messages import Gathered, GraphRead, Limits, Result, Resume, Start, Worked
from bondsmith.driver.plan import Plan
from bondsmith.driver.state import State
from bondsmith.driver.transition import transition
from bondsmith.facts.needs import Document, Facts
from bondsmith.facts.scope import Repo
from bondsmith.facts.secrets import AddedSecrets
from bondsmith.facts.tasks import Task
from bondsmith.flow.resolved import Flow

WORKER = {"prompt": "p"}
WIDE = Limits(width=8)


def step(name, *post, **more):
    """By default its one Postcondition is about a document of its own name."""
    return {"name": name, "post": list(post or [f"non_empty: {name}"]), **more}


def flow_of(*phases):
    return Flow.model_validate({"name": "f", "phases": phases})


def each_task(*steps, **more):
    return {"name": "work", "each": "task", "steps": steps, **more}


def task(name, *needs, repo="shop", **more):
    return Task(id=name, goal="Do it.", repo=repo, needs=needs, **more)


def first_state(*phases, repos=("shop",), **more):
    config = RepoConfig.model_validate({"gates": {"lint": {"run": "true"}}})
    pinned = {
        name: Repo(name=name, origin=f"/{name}", base_branch="main", config=config, config_source="") for name in repos
    }
    plan = Plan(flow=flow_of(*phases), flow_source="f", repos=pinned)
    return State(name="f", plan=plan, bases=dict.fromkeys(repos, "c0"), heads=dict.fromkeys(repos, "c0"), **more)


class World:
    def __init__(self, *phases, tasks=None, **more):
        self.state, self.tasks = first_state(*phases, **more), [task("t1")] if tasks is None else tasks
        self.events, self.pending, self.launched, self.judgements = [], [], [], []
        self.failing = set()  # the documents that are empty
        self.commits = 0

    def send(self, message):
        turn = transition(self.state, message)
        self.state = turn.state
        self.events += turn.events
        self.pending += turn.effects
        self.judgements += turn.judgements
        self.launched += [self.state.step_of(each.lane).name for each in turn.effects if isinstance(each, Launch)]
        return turn

    def answer(self, effect, outcome=None):
        self.pending.remove(effect)
        return self.send(Result(effect.token, outcome or self.usual(effect)))

    def usual(self, effect):
        match effect:
            case ReadGraph():
                return GraphRead(tuple(self.tasks))
            case Gather():
                documents = [need for need in effect.needs if isinstance(need, Document)]
                found = {need: "" if need.name in self.failing else "text" for need in documents}
                return Gathered(Facts(found | {need: () for need in effect.needs if isinstance(need, AddedSecrets)}))
            case Launch() | Merge():
                self.commits += 1
                return Worked(dict.fromkeys(effect.lane.commits, f"c{self.commits}"))
            case Act():
                return Worked()

    def run(self, until=lambda effect: False):
        """Answers effects in order, and gives the first that `until` accepts, unanswered."""
        while self.pending and not until(self.pending[0]):
            self.answer(self.pending[0])
        return self.pending[0] if self.pending else None

    def start(self, until=lambda effect: False, **how):
        self.send(Start(**{"limits": WIDE} | how))
        return self.run(until)

    def resume(self, until=lambda effect: False, **how):
        self.send(Resume(limits=WIDE, **how))
        return self.run(until)

    def told(self, kind, *fields):
        found = [tuple(event[field] for field in fields or ["step"]) for event in self.events if event["type"] == kind]
        return [each[0] if len(each) == 1 else each for each in found]

    @property
    def lane(self):
        (lane,) = self.state.lanes.values()
        return lane
