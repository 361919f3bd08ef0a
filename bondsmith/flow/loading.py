"""Loads a Flow: follows its references, reads its prompts, checks it, and reports every mistake at once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import chain
from pathlib import Path, PurePosixPath

from bondsmith.base.errors import BadInput, nearest
from bondsmith.base.names import PARTS, Part
from bondsmith.base.userfiles import Mistake, Mistakes, read_text
from bondsmith.flow.actions import ACTIONS, COMMIT_DOCUMENTS, INTEGRATE, documents_to_commit
from bondsmith.flow.brought import Use, brought_by
from bondsmith.flow.folders import find_flow, folders_named, known_flows
from bondsmith.flow.inputs import with_stand_ins
from bondsmith.flow.reading import Location, Reference, WrittenFlow, WrittenPhase, WrittenStep, read_flow
from bondsmith.flow.resolved import Flow, FlowPhase
from bondsmith.flow.reviews import fixes_findings
from bondsmith.flow.schema import BLOCKED, MAX_STEPS, Group, Step, Worker
from bondsmith.flow.withheld import with_withheld_judged
from bondsmith.verbs.conditions import parse
from bondsmith.verbs.verb import Param

MAX_REFERENCE_DEPTH = 16
ALWAYS_KNOWN = frozenset({"HEAD", "base"})


def load_flow(flow: str, places: Sequence[Path]) -> Flow:
    """Loads a Flow, or raises all of its `Mistakes`. `flow` is a name on the search path `places`, or a folder.

    Its inputs have no values yet: see `inputs.with_values`.
    """
    return load_with_folders(flow, places)[0]


def load_with_folders(flow: str, places: Sequence[Path]) -> tuple[Flow, dict[str, Path]]:
    """Also returns the folders of its prompts, by the first part of their keys."""
    loader = _Loader(places)
    written = loader.read(folder := find_flow(flow, places))
    found = filter(None, (loader.phase(entry, ()) for entry in written.phases))
    placed = [PlacedPhase(each, {part: loader.steps(each.parts[part], ()) for part in PARTS}) for each in found]
    graphs = {each.written.phase.tasks for each in placed if each.written.phase.each}
    phases = [loader.resolved(each, graphs) for each in placed]
    steps = [each for phase in placed for part in PARTS for each in phase.parts[part]]
    brought = brought_by(folder, loader.flows, steps, loader.prompts.inputs)
    found_in = (loader.mistakes, _flow_mistakes(placed), loader.prompts.mistakes, brought.mistakes)
    if mistakes := list(dict.fromkeys(chain(*found_in))):
        raise Mistakes(mistakes)
    loaded = Flow(
        name=written.head.name,
        description=written.head.description,
        phases=tuple(map(_with_reds_for_fixes, phases)),
        prompts=loader.prompts.read,
        inputs=brought.inputs,
        gates=brought.gates,
    )
    return loaded, {label: each for each, label in loader.prompts.labels.items()}


@dataclass(frozen=True)
class PlacedPhase:
    written: WrittenPhase
    parts: dict[Part, list[WrittenStep]]


@dataclass
class PromptFiles:
    read: dict[str, str] = field(default_factory=dict)
    mistakes: list[Mistake] = field(default_factory=list)
    inputs: list[Use] = field(default_factory=list)
    labels: dict[Path, str] = field(default_factory=dict)

    def add(self, name: str, place: Location, folder: Path | None = None) -> str:
        """Reads a prompt of the Flow that `place` is in, and gives its key."""
        folder = folder or place.file.parent
        label = self.labels.setdefault(folder, f"{len(self.labels)}-{folder.name}")
        key, path = f"{label}/{PurePosixPath(name)}", folder / name
        if key in self.read:
            return key
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            self.mistakes.append(place.mistake(f"{name!r} is outside the Flow's folder", "move it into that folder"))
        elif not path.is_file():
            known = [each.name for each in folder.glob("*.[mM][dD]")]
            fix = nearest(name, known) if known else "write it"
            self.mistakes.append(place.mistake(f"there is no prompt {name!r}", fix))
        else:
            self._read(key, path, folder)
        return key

    def _read(self, key: str, path: Path, folder: Path) -> None:
        from bondsmith.flow.prompts import check_prompt  # Jinja is slow to import, and `check` has no prompt

        try:
            self.read[key] = read_text(path)
        except BadInput as error:
            self.mistakes.append(Location(path).mistake(error.what, error.fix))
            return
        mistakes, included, inputs = check_prompt(self.read[key], path)
        self.inputs += [(place, folder, name) for place, name in inputs]
        self.mistakes += mistakes
        for name in included:
            self.add(name, Location(path), folder)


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

    def phase(self, entry: WrittenPhase | Reference, trail: tuple[Location, ...]) -> WrittenPhase | None:
        if isinstance(entry, WrittenPhase):
            return entry
        try:
            return self._follow(entry, trail)
        except BadInput as error:
            self.mistakes.append(entry.place.mistake(f"{error.where}: {error.what}".lstrip(": "), error.fix))
            return None

    def _follow(self, reference: Reference, trail: tuple[Location, ...]) -> WrittenPhase | None:
        """Finds the Phase that a reference names. A Flow that shadows another of its name may use that one's."""
        flow, _, name = reference.text.partition("/")
        if not flow or not name or "/" in name or flow.startswith("."):
            raise BadInput(f"{reference.text!r} names no Phase", fix="write FLOW/PHASE, such as quick/implement")
        own = reference.place.file.parent
        folders = folders_named(flow, self.places)
        if flow == self.flows[own].head.name:
            folders.insert(0, own)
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

    def steps(self, entries: Sequence[WrittenStep | Reference], trail: tuple[Location, ...]) -> list[WrittenStep]:
        found: list[WrittenStep] = []
        for entry in entries:
            found += [entry] if isinstance(entry, WrittenStep) else self._referenced(entry, trail)
            if len(found) > MAX_STEPS:
                raise Mistakes([entry.place.mistake(f"makes more than {MAX_STEPS} Steps", "split the Phase")])
        return found

    def _referenced(self, reference: Reference, trail: tuple[Location, ...]) -> list[WrittenStep]:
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

    def resolved(self, placed: PlacedPhase, graphs: set[str]) -> FlowPhase:
        steps = {part: map(self._with_prompts, placed.parts[part]) for part in PARTS}
        parts = {part: tuple(_with_plan_approval(step, graphs) for step in steps[part]) for part in PARTS}
        parts = {part: with_withheld_judged(steps) for part, steps in parts.items()}
        return FlowPhase.model_validate(placed.written.phase.model_dump(exclude={*map(str, PARTS)}) | parts)

    def _with_prompts(self, written: WrittenStep) -> Step:
        def prompted(worker: Worker, key: str) -> Worker:
            return worker.but(prompt=self.prompts.add(worker.prompt, written.place.at(f"{key}.prompt")))

        step = written.step
        workers = tuple(prompted(worker, f"workers[{index}]") for index, worker in enumerate(step.workers))
        return step.but(worker=step.worker and prompted(step.worker, "worker"), workers=workers)


def _with_plan_approval(step: Step, graphs: set[str]) -> Step:
    """Adds `plan_approved` to a Step that writes a Task graph, so that no Worker says what only the user may."""
    written = {"".join(text.split()) for group in step.post if not group.when for text in group.post}
    lacking = [name for name in step.documents if name in graphs and f"plan_approved:{name}" not in written]
    return step.but(post=(*step.post, *(Group(post=(f"plan_approved: {name}",)) for name in lacking)))


def _with_reds_for_fixes(phase: FlowPhase) -> FlowPhase:
    """Asks the fix of a bug for a failing test, in a Phase that asks that of the change itself."""

    def verbs(*steps: Step) -> set[str]:
        return {text.partition(":")[0].strip() for step in steps for group in step.post for text in group.post}

    def with_red(step: Step) -> Step:
        is_lacking = fixes_findings(step) and verbs(step).isdisjoint({"fix_has_red", "new_tests_fail_on_old_code"})
        red = Group(when=("has_accepted_bug",), post=("fix_has_red",))
        return step.but(post=(*step.post, red)) if is_lacking else step

    return phase.with_each_step(with_red) if "new_tests_fail_on_old_code" in verbs(*phase.all_steps) else phase


def _name_of(entry: WrittenPhase | Reference) -> str:
    return entry.phase.name if isinstance(entry, WrittenPhase) else entry.text.rpartition("/")[2]


def _within(inner: Location, outer: Location) -> bool:
    return inner.file == outer.file and inner.path.startswith(outer.path)


def _flow_mistakes(phases: Sequence[PlacedPhase]) -> Iterator[Mistake]:
    yield from _duplicates("Phase", [(each.written.place, each.written.phase.name) for each in phases])
    records: set[str] = set()
    documents: set[str] = set()
    for placed in phases:
        steps = [each for part in PARTS for each in placed.parts[part]]
        yield from _duplicates("Step", [(each.place, each.step.name) for each in steps if each.whole])
        for part in PARTS:
            in_task = part == "steps" and bool(placed.written.phase.each)
            yield from _part_mistakes(placed.parts[part], in_task, set(records) if in_task else records, documents)


def _part_mistakes(steps: Sequence[WrittenStep], in_task: bool, records: set[str], docs: set[str]) -> Iterator[Mistake]:
    """Yields the mistakes of some Steps, and adds what they record and write to `records` and `docs`."""
    earlier: list[str] = []
    for written in steps:
        step, place = written.step, written.place
        earlier.append(step.name)
        yield from _work_mistakes(written, in_task)
        for key, target in (("retry_from", step.retry_from), ("retry_tests_from", step.retry_tests_from)):
            if target and target not in earlier:
                yield place.at(key).mistake(f"no earlier Step is named {target!r}", nearest(target, earlier))
        for key, conditions in (("when", step.when), ("unless", step.unless), ("pre", step.pre)):
            for index, text in enumerate(conditions):
                yield from _condition_mistakes(text, place.at(f"{key}[{index}]"), records, set())
        records.update([step.record] if step.record else [])
        docs.update(step.documents)
        for index, group in enumerate(step.post):
            for text in (*group.when, *group.post):
                yield from _condition_mistakes(text, place.at(f"post[{index}]"), records, docs)


def _work_mistakes(written: WrittenStep, in_task: bool) -> Iterator[Mistake]:
    step, place = written.step, written.place
    if written.whole and not step.post:
        yield place.mistake(f"the Step {step.name!r} has no Postcondition", 'add "post": [...]')
    if sum(map(bool, (step.worker, step.workers, step.run, step.action))) > 1:
        yield place.mistake("a Step has at most one piece of work", "keep one of worker, workers, run and action")
    if step.action is not None and step.action not in ACTIONS:
        yield place.at("action").mistake(f"{step.action!r} is not an action", nearest(step.action, ACTIONS))
    if step.action == INTEGRATE and written.whole and not in_task:
        yield place.at("action").mistake("integrate merges a Task", 'give the Phase "each": "task"')
    if len(step.workers) > 1 and written.whole and not step.read_only:
        yield place.at("workers").mistake("Workers side by side cannot change the code", 'add "read_only": true')
    if len(step.workers) > 1 and any(worker.interactive for worker in step.workers):
        yield place.at("workers").mistake("an interactive Worker works alone", "give it a Step of its own")
    if step.without_repos and written.whole and not (step.read_only and step.prompted):
        yield place.at("without_repos").mistake("is for Workers that change no code", 'add "read_only": true')
    if step.without_repos and any(worker.interactive for worker in step.prompted):
        yield place.at("without_repos").mistake("an interactive Worker has the repos", "remove one of the two keys")
    if step.withholds and written.whole and not (step.edits and step.prompted):
        yield place.at("withholds").mistake("only a Worker that commits can withhold tests", "move it to such a Step")
    if step.action == COMMIT_DOCUMENTS and written.whole and not documents_to_commit(step):
        fix = 'name each in a Postcondition, such as "in_repo: spec.md,docs/{{ feature }}.md"'
        yield place.at("action").mistake("has no document to commit", fix)
    if step.record in ALWAYS_KNOWN:
        yield place.at("record").mistake(f"{step.record} is always known", "choose another name")
    if BLOCKED in step.documents:
        yield place.at("writes").mistake(f"{BLOCKED} is how a Worker gives up", "choose another name")
    workers = [(place.at(f"workers[{n}]"), worker.name) for n, worker in enumerate(step.workers)]
    yield from _duplicates("Worker", workers)


def _condition_mistakes(text: str, place: Location, records: set[str], documents: set[str]) -> Iterator[Mistake]:
    try:
        condition = parse(with_stand_ins(text))
    except BadInput as error:
        yield place.mistake(error.what, error.fix)
        return
    if condition.text != text:  # its names are known only once the inputs are
        return
    for name in condition.args_of(Param.COMMIT):
        if name not in records and name not in ALWAYS_KNOWN and name != "start":
            yield place.mistake(f"no earlier Step records {name!r}", nearest(name, records | ALWAYS_KNOWN))
    if condition.verb.name == "sha_recorded" and not condition.args and not records:
        yield place.mistake("no earlier Step records a commit", 'give an earlier Step a "record"')
    for name in condition.args_of(Param.DOCUMENT, Param.FILE):
        # Any other unwritten name may be a document that the user gives with --doc.
        if name not in documents and "*" not in name and (close := get_close_matches(name, documents, 1, 0.87)):
            yield place.mistake(f"no Step so far writes {name!r}", f"did you mean {close[0]!r}?")


def _duplicates(kind: str, named: Iterable[tuple[Location, str]]) -> Iterator[Mistake]:
    seen: set[str] = set()
    for place, name in named:
        if name.casefold() in seen:
            yield place.mistake(f"a second {kind} is named {name!r}", f"give each {kind} its own name")
        seen.add(name.casefold())
