"""Refs as plain files. Reading them runs nothing, and replacing one needs no lock that a crash could leave behind."""

import os
import re
from contextlib import suppress
from pathlib import Path

from bondsmith.base import atomic

MAX_REFS_BYTES = 64 * 2**20
DRAFT = "tmp_ref_"
SHA = re.compile(r"[0-9a-f]{40}")
_PACKED = re.compile(r"^([0-9a-f]{40}) (refs/.+)$", re.MULTILINE)


def read(git: Path, name: str) -> str | None:
    """The commit of HEAD, or of a ref by its full name."""
    for _ in range(5):
        value = small_text(git / name).strip() or _packed(git).get(name, "")
        if SHA.fullmatch(value):
            return value
        name = value.removeprefix("ref: ")
        if not name.startswith("refs/") or ".." in name or "\0" in name:
            break
    return None


def under(git: Path, prefix: str) -> dict[str, str]:
    """The ref of this name, and all that are below it."""
    prefix = prefix.rstrip("/")
    loose = [os.path.relpath(f"{folder}/{name}", git) for folder, _, names in os.walk(git / prefix) for name in names]
    packed = [name for name in _packed(git) if name.startswith(f"{prefix}/")]
    names = {prefix, *packed, *(name for name in loose if "/." not in name and not name.endswith(".lock"))}
    return {name: commit for name in sorted(names) if (commit := read(git, name))}


def write(git: Path, name: str, commit: str) -> None:
    """The draft lies outside refs/, where git would take one that a crash left for a broken ref."""
    path, draft = git / name, git / f"{DRAFT}{os.urandom(6).hex()}"
    new_folders = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft.open("w") as file:
        file.write(f"{commit}\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    for made in (path, *new_folders):
        atomic.sync_folder(made.parent)


def delete(git: Path, prefix: str) -> None:
    names = under(git, prefix)
    packed = _packed(git)
    if packed.keys() & names:
        kept = "".join(f"{commit} {name}\n" for name, commit in packed.items() if name not in names)
        atomic.replace(git / "packed-refs", kept, durable=True)
    for name in names:
        (git / name).unlink(missing_ok=True)
    for folder, _, _ in os.walk(git / prefix, topdown=False):
        if not os.listdir(folder):
            os.rmdir(folder)


def small_text(path: Path) -> str:
    """A regular file's text. Anything else, such as a pipe that would never answer, reads as empty."""
    with suppress(FileNotFoundError, PermissionError):
        if os.path.isfile(path) and path.stat().st_size <= MAX_REFS_BYTES:
            return os.fsdecode(path.read_bytes())
    return ""


def _packed(git: Path) -> dict[str, str]:
    return {name: commit for commit, name in _PACKED.findall(small_text(git / "packed-refs"))}
