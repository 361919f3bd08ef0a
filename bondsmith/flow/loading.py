"""Loads a Flow: follows its references, reads its prompts, and reports every mistake at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from bondsmith.base.errors import BadInput, nearest
from bondsmith.base.userfiles import Mistake, Mistakes, read_text
from bondsmith.flow.checks import PlacedPhase, flow_mistakes
from bondsmith.flow.folders import find_flow, folders_named, known_flows
from bondsmith.flow.reading import Place, Reference, WrittenFlow, WrittenPhase, WrittenStep, read_flow
from bondsmith.flow.resolved import PARTS, Flow, FlowPhase
from bondsmith.flow.schema import MAX_STEPS, Group, Step, Worker

MAX_REFERENCE_DEPTH = 16


@dataclass
class PromptFiles:
    read: dict[str, str] = field(default_factory=dict)
    mistakes: list[Mistake] = field(default_factory=list)
    _folders: dict[Path, str] = field(default_factory=dict)

    def add(self, name: str, place: Place, folder: Path | None = None) -> str:
        """Reads a prompt of the Flow that `place` is in, and gives its key."""
        folder = folder or place.file.parent
        label = self._folders.setdefault(folder, f"{len(self._folders)}-{folder.name}")
        key, path = f"{label}/{PurePosixPath(name)}", folder / name
        if key in self.read:
            return key
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            self.mistakes.append(place.mistake(f"{name!r} is outside the Flow's folder", "move it into that folder"))
        elif not path.is_file():
            known = [each.name for each in folder.glob("*.[mM][dD]")]
            self.mistakes.append(
                place.mistake(f"there is no prompt {name!r}", nearest(name, known) if known else "write it")
            )
        else:
            self._read(key, path, folder)
        return key

    def _read(self, key: str, path: Path, folder: Path) -> None:
        from bondsmith.flow.prompts import check_prompt  # Jinja is slow to import, and `check` has no prompt

        try:
            self.read[key] = read_text(path)
        except BadInput as error:
            self.mistakes.append(Place(path).mistake(error.what, error.fix))
            return
        mistakes, included = check_prompt(self.read[key], path)
        self.mistakes += mistakes
        for name in included:
            self.add(name, Place(path), folder)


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
