"""Gives each Worker a copy of the documents, and takes back only those that it is to write."""

import os
import shutil
import stat
from collections.abc import Container, Mapping
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.errors import BadInput
from bondsmith.base.userfiles import MAX_FILE_BYTES, decode
from bondsmith.features.unsaved import files_notices
from bondsmith.flow.schema import BLOCKED, Step, Worker
from bondsmith.home.paths import DocumentFolder
from bondsmith.review.findings import rename_clashes

MAX_REASON_LENGTH = 4000


def copy_for(attempt: Path, worker: Worker) -> Path:
    return attempt / "docs" / worker.name


def hand_out(documents: DocumentFolder, copy: Path, withheld: Container[str] = ()) -> None:
    """Copies the documents for a Worker. An attempt that was cut off keeps the copy that it had."""
    if not copy.exists():
        with atomic.new_folder(copy) as draft:
            for name, path in documents.paths().items():
                if name != BLOCKED and name not in withheld:
                    shutil.copyfile(path, draft / name)


def take_back(documents: DocumentFolder, step: Step, attempt: Path) -> list[str]:
    """Stores the documents that the Step writes. One that was not left as a plain file is missing from then on.

    Returns what the user is to be told of each edit of theirs that this replaced.
    """
    before = documents.paths()
    if step.documents:
        documents.own.mkdir(parents=True, exist_ok=True)  # the user may write there what the Worker did not
    taken: dict[str, bytes | None] = {}
    for name in step.documents:
        writers = [worker for worker in step.all_workers if name in step.writes or name in worker.writes]
        versions = [_plain_file(copy_for(attempt, worker) / name) for worker in writers]
        old = _plain_file(before[name]) if name in before else None
        taken[name] = next((each for each in versions if each not in (old, None)), versions[0] if versions else old)
    notices: list[str] = []
    for name, content in (taken | _without_clashes(taken)).items():
        if folder := documents.remove(name) if content is None else documents.write(name, content):
            notices += files_notices(folder, f"the Worker replaced {name}, and your version")
    return notices


def _without_clashes(taken: Mapping[str, bytes | None]) -> dict[str, bytes | None]:
    try:
        readable = {name: decode(content, name) for name, content in taken.items() if content}
    except BadInput:
        return {}
    return {name: text.encode() for name, text in rename_clashes(readable).items()}


def reason_to_give_up(step: Step, attempt: Path) -> str:
    for worker in step.all_workers:
        if (content := _plain_file(copy_for(attempt, worker) / BLOCKED)) is not None:
            return content.decode("utf-8-sig", "replace").strip()[:MAX_REASON_LENGTH] or "it gave no reason"
    return ""


def _plain_file(path: Path) -> bytes | None:
    """Reads up to one byte past the limit, and follows no link, which could lead to what a Worker may not read."""
    try:
        if path.parent.is_symlink() or not stat.S_ISREG(os.lstat(path).st_mode):
            return None
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None
