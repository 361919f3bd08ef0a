"""Remembers which set-up a Worker's clone has had. The note is beside the clone, whose `.git` does not last."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .lease import Lease


def entries_unless_set_up(lease: Lease, clone: str, stamp: str) -> list[str] | None:
    """Lists what is in a clone. Returns None if it has had this set-up, and still has what that made."""
    with suppress(OSError, ValueError):
        noted, made = json.loads(_note(clone).read_bytes())
        if noted == stamp and all(os.path.lexists(os.path.join(clone, path)) for path in made):
            return None
    _note(clone).unlink(missing_ok=True)
    return os.listdir(clone) if os.path.isdir(clone) else []


def note_set_up(lease: Lease, clone: str, stamp: str, before: Sequence[str], keep: Sequence[str]) -> None:
    new = set(os.listdir(clone)) - {*before, ".git"}
    kept = {str(path.relative_to(clone)) for pattern in keep for path in Path(clone).glob(pattern)}
    _note(clone).write_text(json.dumps([stamp, sorted(new | kept)]))


def _note(clone: str) -> Path:
    return Path(clone).with_name(f".{Path(clone).name}.set-up")
