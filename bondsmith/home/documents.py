"""Digests of a Feature's documents, which tell when one has changed."""

from pathlib import Path

from bondsmith.base.errors import BadInput
from bondsmith.base.userfiles import read_text
from bondsmith.facts.scope import digest_of
from bondsmith.home.paths import FeatureFolder


def digests(folder: FeatureFolder, task: str = "") -> dict[str, str]:
    """Returns them by name, for a Task's own documents or else the Feature's. Each is of the text that verbs read."""
    own = folder.documents(task)
    paths = sorted(own.iterdir()) if own.is_dir() else []
    return {path.name: _digest(path) for path in paths if path.is_file() and not path.name.startswith(".")}


def _digest(path: Path) -> str:
    try:
        return digest_of(read_text(path))
    except BadInput:
        return "no text"
