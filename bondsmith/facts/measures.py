"""The numbers that a Gate writes, and those of a diff."""

from collections.abc import Mapping
from dataclasses import dataclass

from bondsmith.facts.needs import Need, OfChange
from bondsmith.facts.results import GateResult

DIFF = "diff"
OF_A_DIFF = ("lines", "files")


class DiffMeasures(OfChange[Mapping[str, int]]):
    """By the names in `OF_A_DIFF`."""


@dataclass(frozen=True)
class Measurements:
    """The runs of one Gate, in the order in which each side's were made. They stop at the first that fails."""

    head: tuple[GateResult, ...]
    base: tuple[GateResult, ...] = ()
    restored: tuple[str, ...] = ()  # the Gate's own files, which ran as they were before the change


@dataclass(frozen=True)
class Measured(Need[Measurements]):
    repo: str
    gate: str
    head: str
    base: str = ""  # empty where no bound is a share
