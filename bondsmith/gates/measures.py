"""Reads the file that a Gate writes to $BONDSMITH_MEASURES."""

import json
import math
from collections.abc import Callable

from bondsmith.base.text import storable
from bondsmith.facts.results import GateResult

VARIABLE, SUFFIX = "BONDSMITH_MEASURES", ".measures.json"
MAX_BYTES = 2**20


def with_measures(result: GateResult, content: bytes | None, redacted: Callable[[str], str]) -> GateResult:
    """A value that is no finite number is kept as None, so that a verdict can tell it from one that is absent."""
    if not content:
        return result
    if len(content) > MAX_BYTES:
        return result.but(measures_problem=f"is larger than {MAX_BYTES >> 20} MiB")
    try:
        found = json.loads(content, parse_int=float)
    except (ValueError, RecursionError) as error:
        return result.but(measures_problem=storable(f"is no JSON: {error}"))
    if not isinstance(found, dict):
        return result.but(measures_problem="is no JSON object")
    numbers = {name: each if isinstance(each, float) and math.isfinite(each) else None for name, each in found.items()}
    return result.but(measures={redacted(storable(name)): number for name, number in numbers.items()})
