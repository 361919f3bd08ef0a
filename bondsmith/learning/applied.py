"""Applies an accepted edit, and undoes it.

A record in the home's `edits/` is written before the change, and outlives the Feature. So a repeat after a crash finds
what was begun, and `undo` knows what the file held.
"""

import stat
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from bondsmith.base import atomic
from bondsmith.base.event_loop import in_thread
from bondsmith.base.files import is_real_folder, remove
from bondsmith.base.frozen import Frozen
from bondsmith.base.text import quoted
from bondsmith.base.userfiles import parse_json, read_bytes, read_text, validate
from bondsmith.config.repo import CONFIG_PATH, DETECTED
from bondsmith.facts.scope import Repo, digest_of
from bondsmith.flow.folders import shipped_flows
from bondsmith.forges.port import NewPullRequest
from bondsmith.forges.remote import Remote, Remotes
from bondsmith.home.paths import Home
from bondsmith.learning.changes import Change, Changed, change_of
from bondsmith.review.edits import ConfigEdit, Edit, LessonEdit, PromptEdit, RouteEdit
from bondsmith.review.trial import Proposal, Trial


class AppliedEdit(Frozen):
    format: int = 1
    key: str
    feature: str
    time: str
    state: Literal["begun", "applied", "undone"] = "begun"
    change: Change
    measured: str
    file: str  # in `repo`, or else as `from_home` gives it
    copy_of: str = ""
    repo: Repo | None = None
    parent: str = ""
    commit: str = ""
    place: str = ""  # the pull request or the branch

    def where(self, home: Home) -> str:
        return self.place or (self.file if self.repo else str(home.path / self.file))

    @property
    def branch(self) -> str:
        return f"bondsmith-edits/{self.feature}-{self.key[:8]}"


def from_home(home: Home, file: Path) -> str:
    """Names a file of the home's from there, so that a moved or copied home edits its own. Others stay absolute."""
    return str(file.relative_to(home.path) if file.is_relative_to(home.path) else file)


def applied_edits(home: Home) -> list[AppliedEdit]:
    """The oldest first."""
    return sorted(map(_read, home.edits.glob("[!.]*.json")), key=lambda each: each.time)


def record_of(home: Home, trial: Trial, edit: Edit) -> AppliedEdit | None:
    path = home.edits / f"{_key(trial, edit)}.json"
    return _read(path) if path.exists() else None


def _key(trial: Trial, edit: Edit) -> str:
    return digest_of([trial.id, edit.digest])


def _read(path: Path) -> AppliedEdit:
    return validate(AppliedEdit, parse_json(read_text(path), path), path)


def _saved(home: Home, record: AppliedEdit) -> AppliedEdit:
    home.edits.mkdir(mode=0o700, exist_ok=True)  # a record may have the settings' text
    atomic.replace(home.edits / f"{record.key}.json", record.model_dump_json(), durable=True)
    return record


def _target(home: Home, trial: Trial, edit: Edit) -> tuple[str, str, str]:
    """Returns the file, the repo that it is in if it goes to a pull request, and the Flow to copy first."""
    match edit:
        case PromptEdit():
            prompt = trial.editable.prompts[edit.prompt]
            return prompt.file, prompt.repo, prompt.copy_of
        case LessonEdit():
            return from_home(home, home.knowledge / f"{edit.id}.md"), "", ""
        case RouteEdit():
            return from_home(home, home.settings), "", ""
        case ConfigEdit():
            return CONFIG_PATH, edit.repo, ""


async def apply(home: Home, remotes: Remotes, proposal: Proposal, edit: Edit) -> AppliedEdit:
    """Raises `Changed` where the edit no longer fits its file. One that was undone is not applied again."""
    trial, earlier = proposal.trial, record_of(home, proposal.trial, edit)
    if earlier and earlier.state != "begun":
        return earlier
    file, repo, copy_of = _target(home, trial, edit)

    def begun(text: str | None) -> AppliedEdit:
        origins = tuple(each.origin for each in proposal.scope.repos.values())
        return AppliedEdit(
            key=_key(trial, edit),
            feature=proposal.scope.feature,
            time=datetime.now(UTC).isoformat(timespec="milliseconds"),
            change=change_of(edit, text, trial.editable, origins),
            measured=proposal.sentence(edit),
            file=file,
            copy_of=copy_of,
            repo=proposal.scope.repos.get(repo),
        )

    def here() -> AppliedEdit:
        path, copy, shipped = home.path / file, home.flows / copy_of, shipped_flows() / copy_of
        is_first = copy_of and not copy.exists()
        text = _text_of(shipped / path.relative_to(copy) if is_first else path)
        if earlier and earlier.change.is_in(text):
            return earlier
        record = _saved(home, begun(text))
        if is_first:
            with atomic.new_folder(copy) as draft:
                for name, content in _files_in(shipped).items():
                    atomic.replace(draft / name, content, durable=True)
        _write(path, record.change.after)
        return record

    if not repo:
        return _saved(home, (await in_thread(here, abandon=False)).but(state="applied"))
    remote, title = await remotes.require(repo), _title(edit)
    if not earlier:
        tip = await _base_tip(remote)
        if (text := await _text_at(remote, tip, file)) is None and proposal.scope.repos[repo].config_source != DETECTED:
            raise Changed(f"{remote.origin.location} has no {file}")
        earlier = begun(text)
        commit = await _commit(remote, tip, earlier, earlier.change.after, f"{title}\n\n{earlier.measured}")
        earlier = _saved(home, earlier.but(parent=tip, commit=commit))
    body = quoted(f"{earlier.measured}\n\n{figures.table}" if (figures := proposal.figures(edit)) else earlier.measured)
    place = await _propose(remote, earlier.branch, earlier.commit, title, body)
    return _saved(home, earlier.but(state="applied", place=place))


async def is_in_effect(home: Home, remotes: Remotes, record: AppliedEdit) -> bool:
    if not record.repo:
        return record.change.is_in(_text_of(home.path / record.file))
    remote = await remotes.require(record.repo.name)
    return bool(await remote.pushed_tip(record.branch)) or await _is_merged(remote, record, await _base_tip(remote))


async def undo(home: Home, remotes: Remotes, record: AppliedEdit) -> str:
    """Returns what it did. Raises `Changed`, and changes nothing, where that would lose later work."""
    if record.repo:
        said = await _withdraw(await remotes.require(record.repo.name), record)
    else:
        said = await in_thread(_undo_here, home, record, abandon=False)
    _saved(home, record.but(state="undone"))
    return said


def _undo_here(home: Home, record: AppliedEdit) -> str:
    file = home.path / record.file
    if (undone := record.change.undone_in(text := _text_of(file))) != text:
        _write(file, undone)
    for name in {each.copy_of for each in applied_edits(home)} - {""}:
        copy = home.flows / name
        is_its = file.resolve().is_relative_to(copy.resolve()) and is_real_folder(copy)
        if is_its and _files_in(copy) == _files_in(shipped_flows() / name):
            remove(copy.rename(home.edits / f".{record.key}"))
            return f"removed {copy}, which is now the same as the shipped Flow"
    if undone == text:
        return f"it is no longer in {file}"
    return f"{'removed' if undone is None else 'restored'} {file}"


async def _withdraw(remote: Remote, record: AppliedEdit) -> str:
    tip = await _base_tip(remote)
    if await _is_merged(remote, record, tip):
        branch, title = f"{record.branch}-undo", f"Undo: {_title(record.change.edit)}"
        if not (commit := await remote.pushed_tip(branch)):
            undone = record.change.undone_in(await _text_at(remote, tip, record.file))
            commit = await _commit(remote, tip, record, undone, title)
        place = await _propose(remote, branch, commit, title, f"Takes back {record.place or record.branch}.")
        return f"it is merged, so its reversal is proposed in {place}"
    if (pushed := await remote.pushed_tip(record.branch)) not in (None, record.commit):
        raise Changed(f"the branch {record.branch} has commits of someone else's")
    if pushed:
        await remote.delete(record.branch, pushed)
    return f"deleted the branch {record.branch}, which was not merged"


async def _is_merged(remote: Remote, record: AppliedEdit, tip: str) -> bool:
    return record.change.is_in(await _text_at(remote, tip, record.file))


def _title(edit: Edit) -> str:
    return edit.summary[:1].upper() + edit.summary[1:200]


async def _base_tip(remote: Remote) -> str:
    base = remote.remotes.scope.repos[remote.repo].base_branch
    if not (tip := await remote.fetch_tip(base)):
        raise Changed(f"{remote.origin.location} has no branch {base}")
    return tip


async def _text_at(remote: Remote, commit: str, path: str) -> str | None:
    return _decoded(await in_thread(remote.store.read, commit, path))


async def _commit(remote: Remote, parent: str, record: AppliedEdit, text: str | None, message: str) -> str:
    tree = await remote.store.compose(parent, {record.file: None if text is None else text.encode()})
    commit = await remote.store.commit(tree, [parent], message, remote.remotes.env)
    await remote.store.set_ref(f"refs/edits/{commit}", commit)
    return commit


async def _propose(remote: Remote, branch: str, commit: str, title: str, body: str) -> str:
    base = remote.remotes.scope.repos[remote.repo].base_branch
    pull = await remote.propose(NewPullRequest(branch, commit, base, title, body))
    return pull.url if pull else f"the branch {branch} of {remote.push_location}"


def _files_in(folder: Path) -> dict[Path, bytes]:
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _text_of(file: Path) -> str | None:
    return _decoded(read_bytes(file) if file.exists() else None)


def _decoded(content: bytes | None) -> str | None:
    try:
        text = None if content is None else content.decode()
    except UnicodeDecodeError:
        text = "\0"
    if text and "\0" in text:
        raise Changed("it is not UTF-8")
    return text


def _write(file: Path, text: str | None) -> None:
    """Keeps a link a link, and a private file private."""
    if text is None:
        file.unlink()
        return
    real = file.resolve()
    atomic.replace(real, text, durable=True, mode=stat.S_IMODE(real.stat().st_mode) if real.exists() else 0o600)
