"""A Flow's inputs: their values, and how those reach conditions and commands as data. Pure."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain, repeat

from bondsmith.base.errors import BadInput, nearest
from bondsmith.config.repo import Gate
from bondsmith.flow.resolved import Flow
from bondsmith.flow.schema import MAX_INPUT_LENGTH, Group, Input, Step
from bondsmith.verbs.conditions import parse, verb_of
from bondsmith.verbs.verb import Param

FEATURE = "feature"
_PLACE = re.compile(r"\{\{\s*(feature|inputs?\.[^{}\s]*)\s*\}\}")
_STAND_INS = {Param.GATE: "gate:x", Param.COUNT: "1", Param.KIND: "refactor", Param.MEASURE: "x.x", Param.BOUND: "1"}
_VARIABLE = re.compile(r"BONDSMITH_INPUT_(\w+)")


def with_values(flow: Flow, given: Mapping[str, str], feature: str) -> Flow:
    """Returns the Flow as one Feature runs it, with the values in its conditions and its Gates."""
    values = _values(flow.name, flow.inputs, given)

    def conditions(texts: Sequence[str]) -> tuple[str, ...]:
        return tuple(_checked(text, _filled(text, values, feature), flow) for text in texts)

    def step(each: Step) -> Step:
        post = tuple(Group(when=conditions(group.when), post=conditions(group.post)) for group in each.post)
        return each.but(when=conditions(each.when), unless=conditions(each.unless), pre=conditions(each.pre), post=post)

    gates = {name: _with_variables(gate, values) for name, gate in flow.gates.items()}
    return flow.but(phases=tuple(phase.with_each_step(step) for phase in flow.phases), values=values, gates=gates)


def _checked(written: str, text: str, flow: Flow) -> str:
    try:
        return parse(text).text
    except BadInput as error:
        where = f"the Flow {flow.name}, in {written!r}"
        raise BadInput(error.what, where=where, fix=f"give --set another value, or {error.fix}") from None


def _values(flow: str, declared: Mapping[str, Input], given: Mapping[str, str]) -> dict[str, str]:
    """Returns each input's value. Raises for one that is unknown, lacking or malformed."""
    for name, value in given.items():
        if name not in declared:
            raise BadInput(f"the Flow {flow!r} has no input {name!r}", where="--set", fix=nearest(name, declared))
        if len(value) > MAX_INPUT_LENGTH:
            raise BadInput(f"is longer than {MAX_INPUT_LENGTH:,} characters", where=f"--set {name}", fix="use --doc")
        if not declared[name].admits(value):
            fix = f"write what the pattern {declared[name].pattern} matches. {declared[name].description}"
            raise BadInput(f"{value[:100]!r} will not do", where=f"--set {name}", fix=fix.strip())
    if lacking := [name for name, each in declared.items() if each.default is None and name not in given]:
        options = (f"\n    --set {name}=...  {declared[name].description}".rstrip() for name in lacking)
        raise BadInput(f"the Flow {flow!r} needs a value for {', '.join(lacking)}", fix="add" + "".join(options))
    return {name: given.get(name, each.default or "") for name, each in declared.items()}


def places_in(condition: str) -> list[str]:
    """Returns what each `{{ ... }}` names, such as `inputs.share`."""
    return _PLACE.findall(condition)


def _filled(condition: str, values: Mapping[str, str], feature: str) -> str:
    """A value is never itself searched for a place."""
    known = {f"inputs.{name}": value for name, value in values.items()} | {FEATURE: feature}
    return _PLACE.sub(lambda found: known[found[1]], condition)


def with_stand_ins(condition: str) -> str:
    """Replaces each argument that has a place with one that fits, so that the rest can be checked."""
    name, _, rest = condition.partition(":")
    if not places_in(rest):
        return condition
    args = zip(chain(verb_of(condition).params, repeat(Param.TEXT)), rest.split(","), strict=False)
    return f"{name}: " + ",".join(_STAND_INS.get(param, "x") if places_in(arg) else arg for param, arg in args)


def named_by_command(command: str) -> list[str]:
    return [name.lower() for name in _VARIABLE.findall(command)]


def variables(values: Mapping[str, str]) -> dict[str, str]:
    return {f"BONDSMITH_INPUT_{name.upper()}": value for name, value in values.items()}


def _with_variables(gate: Gate, values: Mapping[str, str]) -> Gate:
    """Gives a Gate the inputs among its own variables, so that they are in its cache key and in the proof."""
    own = {name: value.replace("$", "$$") for name, value in variables(values).items()}
    return gate.but(env=own | gate.env)
