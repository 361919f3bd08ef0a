"""Collects what one message leads to."""

from dataclasses import dataclass, field

from bondsmith.driver.effects import Effect, Judgement
from bondsmith.driver.state import Lane, Rest, State

Event = dict[str, object]


@dataclass
class Changes:
    state: State
    events: list[Event] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    judgements: list[Judgement] = field(default_factory=list)

    def change(self, **changes: object) -> None:
        self.state = self.state.but(**changes)

    def extend(self, later: "Changes") -> None:
        self.state = later.state
        self.events += later.events
        self.effects += later.effects
        self.judgements += later.judgements

    def put(self, lane: Lane) -> None:
        self.change(lanes=self.state.lanes | {lane.task: lane})

    def drop(self, lane: Lane) -> None:
        self.change(lanes={key: each for key, each in self.state.lanes.items() if key != lane.task})

    def count(self) -> int:
        """A number that this Feature has not used before."""
        self.change(counter=self.state.counter + 1)
        return self.state.counter

    def tell(self, kind: str, lane: Lane | None = None, /, **details: object) -> None:
        place: Event = {}
        if lane:
            step = self.state.step_of(lane).name
            place = {
                "phase": lane.phase,
                "task": lane.task or None,
                "step": step,
                "attempt": lane.attempts.get(step, 0),
            }
        self.events.append({"type": kind, **place, **details})

    def rest(self, lane: Lane, status: Rest, reason: str) -> None:
        self.tell(f"step_{status}", lane, reason=reason)
        self.put(lane.but(status=status, reason=reason, token=0, waits_for=""))
