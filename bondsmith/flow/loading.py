"""Loads a Flow: follows its references, reads its prompts, and reports every mistake at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bondsmith.errors import BadInput, nearest
from bondsmith.flow.checks import PlacedPhase, flow_mistakes
from bondsmith.flow.contract import MAX_STEPS, Group, Step, Worker
from bondsmith.flow.prompt_files import PromptFiles
from bondsmith.flow.reading import Place, Reference, WrittenFlow, WrittenPhase, WrittenStep, read_flow
from bondsmith.flow.resolved import PARTS, Flow, FlowPhase
from bondsmith.flow.search import find_flow, folders_named, known_flows
from bondsmith.userfiles import Mistake, Mistakes

MAX_REFERENCE_DEPTH = 16


def load_flow(flow: str, places: Sequence[Path]) -> Flow:
    """`flow` is a name on the search path `places`, or a folder."""
    loader = _Loader(places)
    written = loader.read(find_flow(flow, places))
    placed = [loader.placed(phase) for entry in written.phases if (phase := loader.phase(entry, ()))]
    graphs = {each.written.phase.tasks for each in placed if each.written.phase.each}
    phases = tuple(loader.resolved(each, graphs) for each in placed)
    if mistakes := list(dict.fromkeys([*loader.mistakes, *flow_mistakes(placed), *loader.prompts.mistakes])):
        raise Mistakes(mistakes)
    return Flow(
        name=written.head.name, description=written.head.description, phases=phases, prompts=loader.prompts.read
    )


@dataclass
class _Loader:
    places: Sequence[Path]
    mistakes: list[Mistake] = field(default_factory=list)
    prompts: PromptFiles = field(default_factory=PromptFiles)
    flows: dict[Path, WrittenFlow] = field(default_factory=dict)

    def read(self, folder: Path) -> WrittenFlow:
        if folder not in self.flows:
            self.flows[folder] = read_flow(folder, self.mistakes)
        return self.flows[folder]

    def phase(self, entry: WrittenPhase | Reference, trail: tuple[Place, ...]) -> WrittenPhase | None:
        if isinstance(entry, WrittenPhase):
            return entry
        try:
            return self._follow(entry, trail)
        except BadInput as error:
            self.mistakes.append(entry.place.mistake(f"{error.where}: {error.what}".lstrip(": "), error.fix))
            return None

    def _follow(self, reference: Reference, trail: tuple[Place, ...]) -> WrittenPhase | None:
        """A Flow that shadows another of its name may still use that one's Phases."""
        flow, _, name = reference.text.partition("/")
        if not flow or not name or "/" in name or flow.startswith("."):
            raise BadInput(f"{reference.text!r} names no Phase", fix="write FLOW/PHASE, such as quick/implement")
        own = reference.place.file.parent
        folders = [own] * (flow == self.flows[own].head.name) + folders_named(flow, self.places)
        if not folders:
            raise BadInput(f"there is no Flow {flow!r}", fix=nearest(flow, known_flows(self.places)))
        entries = [(_name_of(entry), entry) for folder in folders for entry in self.read(folder).phases]
        trail = (*trail, reference.place)
        for entry in (entry for its_name, entry in entries if its_name == name):
            if len(trail) <= MAX_REFERENCE_DEPTH and not any(_within(place, entry.place) for place in trail):
                return self.phase(entry, trail)
        if name in dict(entries):
            raise BadInput(f"{reference.text!r} leads back to itself", fix="write the Phase in place")
        raise BadInput(f"the Flow {flow!r} has no Phase {name!r}", fix=nearest(name, dict(entries)))

    def steps(self, entries: Sequence[WrittenStep | Reference], trail: tuple[Place, ...]) -> list[WrittenStep]:
        found: list[WrittenStep] = []
        for entry in entries:
            found += [entry] if isinstance(entry, WrittenStep) else self._borrowed(entry, trail)
            if len(found) > MAX_STEPS:
                raise Mistakes([entry.place.mistake(f"makes more than {MAX_STEPS} Steps", "split the Phase")])
        return found

    def _borrowed(self, reference: Reference, trail: tuple[Place, ...]) -> list[WrittenStep]:
        words = reference.text.split("/", 2)
        if not (phase := self.phase(Reference(reference.place, "/".join(words[:2])), trail)):
            return []
        if len(words) < 3:
            return self.steps(phase.parts["steps"], (*trail, reference.place))
        steps = self.steps([entry for part in PARTS for entry in phase.parts[part]], (*trail, reference.place))
        if not (named := [each for each in steps if each.step.name == words[2]]):
            fix = nearest(words[2], [each.step.name for each in steps])
            self.mistakes.append(reference.place.mistake(f"the Phase {words[1]!r} has no Step {words[2]!r}", fix))
        return named

    def placed(self, phase: WrittenPhase) -> PlacedPhase:
        return PlacedPhase(phase, {part: self.steps(phase.parts[part], ()) for part in PARTS})

    def resolved(self, placed: PlacedPhase, graphs: set[str]) -> FlowPhase:
        parts = {part: tuple(_guarded(self._prompted(each), graphs) for each in placed.parts[part]) for part in PARTS}
        return FlowPhase.model_validate(placed.written.phase.model_dump(exclude={*map(str, PARTS)}) | parts)

    def _prompted(self, written: WrittenStep) -> Step:
        def prompted(worker: Worker, key: str) -> Worker:
            return worker.but(prompt=self.prompts.add(worker.prompt, written.place.at(f"{key}.prompt")))

        step = written.step
        workers = tuple(prompted(worker, f"workers[{index}]") for index, worker in enumerate(step.workers))
        return step.but(worker=step.worker and prompted(step.worker, "worker"), workers=workers)


def _guarded(step: Step, graphs: set[str]) -> Step:
    """No Flow can let a Worker's Task graph say what only the user may say."""
    written = {"".join(text.split()) for group in step.post if not group.when for text in group.post}
    lacking = [name for name in step.documents if name in graphs and f"plan_approved:{name}" not in written]
    return step.but(post=(*step.post, *(Group(post=(f"plan_approved: {name}",)) for name in lacking)))


def _name_of(entry: WrittenPhase | Reference) -> str:
    return entry.phase.name if isinstance(entry, WrittenPhase) else entry.text.rpartition("/")[2]


def _within(inner: Place, outer: Place) -> bool:
    return inner.file == outer.file and inner.path.startswith(outer.path)
