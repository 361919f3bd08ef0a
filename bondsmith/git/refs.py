"""Reads and writes refs as plain files, which runs no program and needs no lock that a crash could leave.

No link is followed, since the refs may be a Worker's.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.files import text_in

SHA = re.compile(r"[0-9a-f]{40}")
_PACKED = re.compile(r"^([0-9a-f]{40}) (refs/.+)$", re.MULTILINE)


def read(git: Path, name: str) -> str | None:
    """Returns the commit of HEAD, or of a ref by its full name."""
    for _ in range(5):
        value = text_in(git, name).strip() or _packed(git).get(name, "")
        if SHA.fullmatch(value):
            return value
        name = value.removeprefix("ref: ")
        if not name.startswith("refs/") or ".." in name or "\0" in name:
            break
    return None


def under(git: Path, prefix: str) -> dict[str, str]:
    """Returns the ref of this name, and all that are below it."""
    prefix = prefix.rstrip("/")
    loose = [os.path.relpath(f"{folder}/{name}", git) for folder, _, names in os.walk(git / prefix) for name in names]
    found: dict[str, str | None] = {name: oid for name, oid in _packed(git).items() if name.startswith(f"{prefix}/")}
    found |= {name: read(git, name) for name in (prefix, *loose) if "/." not in name and not name.endswith(".lock")}
    return {name: commit for name, commit in sorted(found.items()) if commit}


def write(git: Path, name: str, commit: str) -> None:
    # The draft lies outside refs/, where git would take one that a crash left for a broken ref.
    atomic.replace(git / name, f"{commit}\n", durable=True, draft_in=git)


def delete(git: Path, prefix: str) -> None:
    names = under(git, prefix)
    packed = _packed(git)
    if packed.keys() & names:
        kept = packed_text({name: commit for name, commit in packed.items() if name not in names})
        atomic.replace(git / "packed-refs", kept, durable=True)
    for name in names:
        (git / name).unlink(missing_ok=True)
    for folder, _, _ in os.walk(git / prefix, topdown=False):
        if not os.listdir(folder):
            os.rmdir(folder)


def packed_text(refs: Mapping[str, str]) -> str:
    return "".join(f"{oid} {name}\n" for name, oid in sorted(refs.items()))


def _packed(git: Path) -> dict[str, str]:
    return {name: commit for commit, name in _PACKED.findall(text_in(git, "packed-refs"))}
