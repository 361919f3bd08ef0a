"""The kind of a change, as it is worked out from the diff."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from bondsmith.facts.needs import OfChange


class Harmless(StrEnum):
    """What a change may touch and still alter no behaviour. Each value is a part of the verdict's sentence."""

    PROSE = "prose"
    CI = "CI files"
    SETTINGS = "the settings of tools"
    MANIFESTS = "manifests"
    LOCKS = "lock files"
    VERSION = "the version number"
    COMMENTS = "comments"
    DOCSTRINGS = "docstrings"
    TYPES = "type annotations"
    LINT = "lint attributes"
    IMPORTS = "imports"
    LAYOUT = "layout"
    MOVES = "the place of code"
    UNSHIPPED = "files that do not ship"
    TESTS = "tests"


@dataclass(frozen=True)
class ChangeKind:
    """Each changed file, by its path, is in one of the two. Where some need a red, the others may be left out."""

    harmless: Mapping[str, frozenset[Harmless]]
    behaviour: Mapping[str, str]  # the functions that changed, or why the file counts

    @property
    def is_empty(self) -> bool:
        return not (self.harmless or self.behaviour)

    @property
    def needs_red(self) -> bool:
        return self.is_empty or bool(self.behaviour)


class KindOfChange(OfChange[ChangeKind]):
    """Whether the change may alter the behaviour of what ships."""
