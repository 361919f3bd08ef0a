"""A Flow with every reference followed and every prompt read: what a Feature pins and runs."""

from collections.abc import Callable
from typing import Literal

from pydantic import Field

from bondsmith.base.frozen import Frozen
from bondsmith.base.names import PARTS, Part
from bondsmith.config.repo import Gate
from bondsmith.facts.tasks import TASKS
from bondsmith.flow.schema import Input, Step
from bondsmith.verbs.conditions import parse
from bondsmith.verbs.verb import Param


class FlowPhase(Frozen):
    name: str
    description: str = ""
    each: Literal["task"] | None = None
    tasks: str = TASKS
    repeat: bool = False
    before: tuple[Step, ...] = ()
    steps: tuple[Step, ...] = ()
    after: tuple[Step, ...] = ()

    def part(self, part: Part) -> tuple[Step, ...]:
        return {"before": self.before, "steps": self.steps, "after": self.after}[part]

    @property
    def all_steps(self) -> tuple[Step, ...]:
        return (*self.before, *self.steps, *self.after)

    def with_each_step(self, change: Callable[[Step], Step]) -> "FlowPhase":
        before, steps, after = (tuple(map(change, self.part(part))) for part in PARTS)
        return self.but(before=before, steps=steps, after=after)


class Flow(Frozen):
    name: str
    description: str = ""
    phases: tuple[FlowPhase, ...]
    prompts: dict[str, str] = Field(default_factory=dict)  # by FOLDER/FILE, which each Worker's `prompt` now is
    inputs: dict[str, Input] = Field(default_factory=dict)
    values: dict[str, str] = Field(default_factory=dict)  # of the inputs. Its conditions and Gates have them already
    gates: dict[str, Gate] = Field(default_factory=dict)

    @property
    def chain(self) -> tuple[FlowPhase, ...]:
        """The Phases that run once, in order."""
        return tuple(phase for phase in self.phases if not phase.repeat)

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(step for phase in self.phases for step in phase.all_steps)

    @property
    def roles(self) -> frozenset[str]:
        return frozenset(worker.role for step in self.steps for worker in step.prompted)

    @property
    def installs(self) -> bool:
        return any(step.installs for step in self.steps)

    @property
    def measures(self) -> tuple[str, ...]:
        conditions = (parse(text) for step in self.steps for text in step.conditions)
        return tuple(dict.fromkeys(measure for each in conditions for measure in each.args_of(Param.MEASURE)))
