"""Loads a Feature's whole state, and its attempts' evidence."""

from pathlib import Path

from bondsmith.contract import Contract
from bondsmith.driver.plan import Plan
from bondsmith.driver.state import State
from bondsmith.proof.scope import Scope
from bondsmith.proof.verdict import Verdict
from bondsmith.store.home import FeatureFolder, Home
from bondsmith.store.sealed import FORMAT, Stored, read_pinned, read_sealed, seal_key
from bondsmith.store.steps import VERDICTS


class Evidence(Contract):
    """An attempt's `verdicts.json`."""

    format: int = FORMAT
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
