"""What effects are carried out with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from bondsmith.config.settings import Settings
from bondsmith.driver.effects import LaneEffect
from bondsmith.driver.messages import Noted, Outcome, Queued
from bondsmith.driver.state import Lane, State
from bondsmith.facts.results import GateResult
from bondsmith.features.workspace import Workspace
from bondsmith.gates.service import GateService
from bondsmith.gather.sources import Sources
from bondsmith.git.store import Store
from bondsmith.home.paths import DocumentFolder, FeatureFolder, Home
from bondsmith.workers.service import WorkerService


@dataclass(frozen=True)
class Services:
    """Shared by all Features."""

    home: Home
    gates: GateService
    crew: WorkerService


@dataclass(frozen=True)
class Caller:
    """From the command that started the run. Its environment holds secrets, so it is never stored."""

    settings: Settings
    env: Mapping[str, str]


@dataclass(frozen=True)
class Context:
    services: Services
    caller: Caller
    folder: FeatureFolder
    state: State
    report: Callable[[Outcome], None] = lambda outcome: None  # tells the Driver how the effect is getting on

    @property
    def stores(self) -> dict[str, Store]:
        return stores_of(self.services.home, self.state)

    def workspace(self, lane: Lane) -> Workspace:
        return Workspace(self.folder, self.state, lane, self.stores)

    def note(self, kind: str, /, **details: object) -> None:
        self.report(Noted(kind, details))

    def on_wait(self, reason: str) -> None:
        self.report(Queued(reason))

    def sources(self, effect: LaneEffect) -> Sources:
        state, lane, told = self.state, effect.lane, set[str]()

        def on_gate(result: GateResult, cached: bool) -> None:
            if result.folder not in told:
                told.add(result.folder)
                details = result.model_dump(exclude={"format", "tests", "touched", "tail"})
                self.note("gate_finished", cached=cached, **details)

        # A failed Gate is run again after `resume`, and by a Step that has nothing else to try.
        step = state.step_of(lane)
        tries = 0 if step.crew or step.retry_from else lane.tries.get(step.name, 0)
        return Sources(
            home=self.services.home,
            settings=self.caller.settings,
            scope=effect.scope,
            stores=self.stores,
            gates=self.services.gates,
            env=self.caller.env,
            on_wait=self.on_wait,
            on_gate=on_gate,
            rerun=f"{state.name}@{state.made}/{state.resumes}/{tries}" if state.resumes or tries else "",
            documents=DocumentFolder(self.folder, lane.task),
            clones=self.workspace(lane).prepared(),
        )


def stores_of(home: Home, state: State) -> dict[str, Store]:
    return {name: Store.of(home, repo.origin) for name, repo in state.plan.repos.items()}
