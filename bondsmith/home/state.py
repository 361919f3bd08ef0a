"""Loads a Feature's whole state, and its attempts' evidence."""

from pathlib import Path

from bondsmith.base.frozen import Frozen
from bondsmith.driver.plan import Plan
from bondsmith.driver.state import State
from bondsmith.facts.scope import Scope
from bondsmith.home.paths import VERDICTS, FeatureFolder, Home
from bondsmith.home.sealed import Stored, read_pinned, read_sealed, seal_key
from bondsmith.verbs.verdict import Verdict


class Evidence(Frozen):
    """An attempt's `verdicts.json`."""

    format: int = 1
    scope: Scope
    verdicts: tuple[Verdict, ...]
    problem: str = ""  # what went wrong with the work itself


def load_state(home: Home, folder: FeatureFolder) -> State:
    return state_of(folder, read_sealed(folder.state, folder.name, seal_key(home)))


def state_of(folder: FeatureFolder, stored: Stored) -> State:
    return State.model_validate(stored["driver"] | {"plan": Plan.model_validate_json(read_pinned(folder, stored))})


def load_evidence(attempt: Path) -> Evidence | None:
    try:
        return Evidence.model_validate_json((attempt / VERDICTS).read_bytes())
    except (OSError, ValueError):
        return None
