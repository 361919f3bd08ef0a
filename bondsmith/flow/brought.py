"""The inputs and Gates of a Flow: its own, and those that the Steps which it borrows need."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bondsmith.base.errors import nearest
from bondsmith.base.userfiles import Mistake
from bondsmith.config.repo import Gate
from bondsmith.flow.folders import FLOW_FILE
from bondsmith.flow.inputs import FEATURE, named_by_command, places_in
from bondsmith.flow.reading import Location, WrittenFlow, WrittenStep
from bondsmith.flow.schema import Input

Use = tuple[Location, Path, str]  # where an input is named, the folder of that Flow, and the name


@dataclass
class Brought:
    inputs: dict[str, Input]
    gates: dict[str, Gate] = field(default_factory=dict)
    mistakes: list[Mistake] = field(default_factory=list)


def brought_by(
    own: Path, flows: Mapping[Path, WrittenFlow], steps: Sequence[WrittenStep], in_prompts: Sequence[Use]
) -> Brought:
    """What the Flow in the folder `own` declares takes the place of what another does under that name."""
    found, uses = Brought(dict(flows[own].head.inputs)), [*in_prompts, *_in_steps(steps)]
    for folder in dict.fromkeys([own, *(each.place.file.parent for each in steps)]):
        for name, gate in flows[folder].head.gates.items():
            if name not in found.gates and (folder == own or any(_names(each, folder, name, gate) for each in steps)):
                found.gates[name] = gate.but(pool=False)
                place = Location(folder / FLOW_FILE, f"gates.{name}")
                uses += [(place, folder, each) for each in named_by_command(gate.shell_text)]
                found.mistakes += _places_in_a_command(gate.shell_text, place)
    for place, folder, name in uses:
        if known := found.inputs.get(name) or flows[folder].head.inputs.get(name):
            found.inputs[name] = known
        else:
            fix = nearest(name, found.inputs) if found.inputs else 'declare it under "inputs"'
            found.mistakes.append(place.mistake(f"there is no input {name!r}", fix))
    for each in steps:
        found.mistakes += _places_in_a_command(each.step.run or "", each.place.at("run"))
    for name, known in flows[own].head.inputs.items():
        if known.default and not known.admits(known.default):
            place = Location(own / FLOW_FILE, f"inputs.{name}.default")
            found.mistakes.append(place.mistake("does not match the input's `pattern`", "correct one of them"))
    return found


def _in_steps(steps: Sequence[WrittenStep]) -> Iterator[Use]:
    for each in steps:
        folder = each.place.file.parent
        yield from ((each.place.at("run"), folder, name) for name in named_by_command(each.step.run or ""))
        places = (place for text in each.step.conditions for place in places_in(text) if place != FEATURE)
        yield from ((each.place, folder, place.removeprefix("inputs.")) for place in places)


def _names(written: WrittenStep, folder: Path, name: str, gate: Gate) -> bool:
    """Whether a Step of the Flow in this folder is about its Gate."""
    args = [arg.strip() for text in written.step.conditions for arg in text.partition(":")[2].split(",")]
    selectors = (f"gate:{name}".casefold(), f"role:{gate.role or name}".casefold())
    is_named = any(arg.casefold() in selectors or arg.startswith(f"{name}.") for arg in args)
    return is_named and written.place.file.parent == folder


def _places_in_a_command(command: str, place: Location) -> Iterator[Mistake]:
    for each in places_in(command):
        variable = "BONDSMITH_FEATURE" if each == FEATURE else f"BONDSMITH_INPUT_{each.partition('.')[2].upper()}"
        yield place.mistake(f"has {{{{ {each} }}}}, and no value is put into a command's text", f'write "${variable}"')
