"""Collects what one message leads to."""

from dataclasses import dataclass, field
from typing import Literal

from bondsmith.base.events import Cause, Event, Rest
from bondsmith.base.frozen import FieldsOf
from bondsmith.driver.effects import Effect, Judgement
from bondsmith.driver.state import Lane, State

_RESTED: dict[Rest, Literal["step_held", "step_waiting", "step_interrupted"]] = {
    "held": "step_held",
    "waiting": "step_waiting",
    "interrupted": "step_interrupted",
}


@dataclass
class Changes:
    state: State
    events: list[Event] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    judgements: list[Judgement] = field(default_factory=list)

    def update(self, **fields: FieldsOf[State]) -> None:
        self.state = self.state.model_copy(update=fields)

    def extend(self, later: "Changes") -> None:
        self.state = later.state
        self.events += later.events
        self.effects += later.effects
        self.judgements += later.judgements

    def put(self, lane: Lane) -> None:
        self.update(lanes=self.state.lanes | {lane.task: lane})

    def drop(self, lane: Lane) -> None:
        self.update(lanes={key: each for key, each in self.state.lanes.items() if key != lane.task})

    def next_number(self) -> int:
        """Returns a number that this Feature has not used before, for a token or a lineage."""
        self.update(counter=self.state.counter + 1)
        return self.state.counter

    def emit(self, event: Event) -> None:
        self.events.append(event)

    def rest(self, lane: Lane, status: Rest, cause: Cause, reason: str) -> None:
        self.emit({"type": _RESTED[status], **self.state.place_of(lane), "reason": reason, "cause": cause})
        self.put(lane.but(status=status, cause=cause, reason=reason, token=0, waits_for=""))
