"""The mistakes in a Flow that its shape alone does not show."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from bondsmith.base.errors import BadInput, nearest
from bondsmith.base.userfiles import Mistake
from bondsmith.flow.actions import ACTIONS, INTEGRATE
from bondsmith.flow.reading import Place, WrittenPhase, WrittenStep
from bondsmith.flow.resolved import PARTS, Part
from bondsmith.flow.schema import BLOCKED
from bondsmith.verbs.conditions import parse
from bondsmith.verbs.verb import Param

ALWAYS_KNOWN = frozenset({"HEAD", "base"})


@dataclass(frozen=True)
class PlacedPhase:
    written: WrittenPhase
    parts: dict[Part, list[WrittenStep]]


def flow_mistakes(phases: Sequence[PlacedPhase]) -> Iterator[Mistake]:
    yield from _doubles("Phase", [(each.written.place, each.written.phase.name) for each in phases])
    lasting: set[str] = set()
    documents: set[str] = set()
    for placed in phases:
        steps = [each for part in PARTS for each in placed.parts[part]]
        yield from _doubles("Step", [(each.place, each.step.name) for each in steps if each.whole])
        for part in PARTS:
            in_task = part == "steps" and bool(placed.written.phase.each)
            yield from _part_mistakes(placed.parts[part], in_task, set(lasting) if in_task else lasting, documents)


def _part_mistakes(steps: Sequence[WrittenStep], in_task: bool, records: set[str], docs: set[str]) -> Iterator[Mistake]:
    """Adds to `records` and `docs` what the Steps record and write."""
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
    if sum(map(bool, (step.worker, step.workers, step.action))) > 1:
        yield place.mistake("a Step has at most one piece of work", "keep one of worker, workers and action")
    if step.action is not None and step.action not in ACTIONS:
        yield place.at("action").mistake(f"{step.action!r} is not an action", nearest(step.action, ACTIONS))
    if step.action == INTEGRATE and written.whole and not in_task:
        yield place.at("action").mistake("integrate merges a Task", 'give the Phase "each": "task"')
    if len(step.workers) > 1 and written.whole and not step.read_only:
        yield place.at("workers").mistake("Workers side by side cannot change the code", 'add "read_only": true')
    if len(step.workers) > 1 and any(worker.interactive for worker in step.workers):
        yield place.at("workers").mistake("an interactive Worker works alone", "give it a Step of its own")
    if step.record in ALWAYS_KNOWN:
        yield place.at("record").mistake(f"{step.record} is always known", "choose another name")
    if BLOCKED in step.documents:
        yield place.at("writes").mistake(f"{BLOCKED} is how a Worker gives up", "choose another name")
    yield from _doubles("Worker", [(place.at(f"workers[{n}]"), worker.name) for n, worker in enumerate(step.workers)])


def _condition_mistakes(text: str, place: Place, records: set[str], documents: set[str]) -> Iterator[Mistake]:
    try:
        condition = parse(text)
    except BadInput as error:
        yield place.mistake(error.what, error.fix)
        return
    for name in condition.args_of(Param.COMMIT):
        if name not in records and name not in ALWAYS_KNOWN:
            yield place.mistake(f"no earlier Step records {name!r}", nearest(name, records | ALWAYS_KNOWN))
    if condition.verb.name == "sha_recorded" and not condition.args and not records:
        yield place.mistake("no earlier Step records a commit", 'give an earlier Step a "record"')
    for name in condition.args_of(Param.DOCUMENT, Param.FILE):
        # Any other unwritten name may be a document that the user gives with --doc.
        if name not in documents and "*" not in name and (close := get_close_matches(name, documents, 1, 0.87)):
            yield place.mistake(f"no Step so far writes {name!r}", f"did you mean {close[0]!r}?")


def _doubles(kind: str, named: Iterable[tuple[Place, str]]) -> Iterator[Mistake]:
    seen: set[str] = set()
    for place, name in named:
        if name.casefold() in seen:
            yield place.mistake(f"a second {kind} is named {name!r}", f"give each {kind} its own name")
        seen.add(name.casefold())
