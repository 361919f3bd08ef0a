"""Keeps the content of Git LFS files in a store: from the user's repo, from its server, and from Workers' clones.

Checkouts and clones read it from there. A file whose content the store lacks stays a pointer, as it is for the user.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.errors import EnvironmentFailed
from bondsmith.base.event_loop import in_thread
from bondsmith.base.files import is_folder_in, small_text
from bondsmith.git import attributes, conversions, trees
from bondsmith.git.command import ANY_CODE, Env, GitFailed, GitOutput, run_git
from bondsmith.git.conversions import LFS_OBJECTS, lfs_path
from bondsmith.git.local_objects import share
from bondsmith.git.objects import Objects
from bondsmith.git.origin import Origin, upstream, with_config
from bondsmith.git.plumbing import isolated_environment, revisions

_MISSING, _LATE = "lfs/missing", "lfs/late"
_OID = re.compile(r"[0-9a-f]{64}")
_ADDED = re.compile(r"^(?:commit ([0-9a-f]{40})|[ +]*\+oid sha256:([0-9a-f]{64}))$", re.MULTILINE)
_REMOTE = "bondsmith"
_AT_ONCE = 500  # objects in one command line


def late_arrivals(git: Path) -> str:
    """Lists the objects that came after a checkout may have gone without them, so that it is written again."""
    return small_text(git / _LATE)


def pointers(objects: Objects, commit: str) -> dict[str, str]:
    """Returns each LFS file's object by its path, unless the user does without LFS. It blocks."""
    is_used = conversions.load(objects.git)["lfs"] and "lfs" in attributes.named_filters(objects, commit)
    return conversions.lfs_pointers(objects.git, commit) if is_used else {}


def lacking(objects: Objects, commit: str) -> dict[str, str]:
    return {path: oid for path, oid in pointers(objects, commit).items() if not (objects.git / lfs_path(oid)).exists()}


async def fetch(objects: Objects, source: Origin, commit: str, env: Env) -> None:
    """Takes a commit's objects from the source, and downloads the others unless the user has chosen to go without."""
    git, problem = objects.git, ""
    if not (named := await in_thread(pointers, objects, commit)):
        return
    if (absent := await in_thread(lacking, objects, commit)) and source.git_folder:
        await in_thread(_share_from, await _folder_of(source, env), git, absent.values(), abandon=False)
        absent = await in_thread(lacking, objects, commit)
    wanted = await in_thread(lambda: [path for path in absent if not _is_left_as_pointer(source, path)])
    filters = await attributes.filters_of(objects, commit, wanted) if wanted else {}
    if wanted := [path for path in wanted if filters[path] == "lfs"]:
        only = ",".join("/" + re.sub(r"[,\[\]\\]", "?", path) for path in wanted) if len(wanted) <= _AT_ONCE else ""
        remote = await upstream(source, env) or source
        fetched = await _contact(objects, source, remote, commit, env, "fetch", "-I", only, "-X", "", _REMOTE, commit)
        problem = fetched.stderr
    await in_thread(note, objects, commit, abandon=False)
    if failed := [path for path in wanted if not (git / lfs_path(named[path])).exists()]:
        what = f"the Git LFS content of {failed[0]} in {commit[:10]} could not be fetched: {problem}"
        fix = f"try again once `git lfs fetch origin {commit}` gets it"
        raise EnvironmentFailed(what, where=source.location, fix=fix)


def note(objects: Objects, commit: str) -> None:
    """Records which of a commit's objects are missing, and which of those that were missing have come."""
    git = objects.git
    noted = set(small_text(git / _MISSING).split())
    missing = {oid for oid in (*noted, *pointers(objects, commit).values()) if not (git / lfs_path(oid)).exists()}
    if late := noted - missing:
        atomic.replace(git / _LATE, " ".join(sorted({*late_arrivals(git).split(), *late})), durable=True)
    if missing != noted:
        atomic.replace(git / _MISSING, " ".join(sorted(missing)), durable=True)


def take_from_clone(clone_git: Path, git: Path) -> None:
    """Copies the objects in a Worker's `.git`. It follows no link, and takes only what has the hash of its name."""
    for top, _, names in os.walk(clone_git / LFS_OBJECTS) if is_folder_in(clone_git, LFS_OBJECTS) else ():
        for name in filter(_OID.fullmatch, names):
            found, target = Path(top, name), git / lfs_path(name)
            if found.is_file() and not found.is_symlink() and not target.exists():
                with suppress(PermissionError), found.open("rb") as file:
                    if hashlib.file_digest(file, "sha256").hexdigest() == name:
                        file.seek(0)
                        target.parent.mkdir(parents=True, exist_ok=True)
                        atomic.copy(file, target)


async def push(objects: Objects, origin: Origin, remote: Origin, commit: str, base: str, env: Env) -> None:
    """Uploads what a commit and the Feature's earlier ones need, as the user's pre-push hook would.

    The server is the one that the `base` names, and never one that a Worker does.
    """
    git = objects.git
    if not (git / "lfs").exists():
        return
    added = await _added(git, [commit], [base])
    named = await in_thread(pointers, objects, commit)
    there = sorted(oid for oid in {*added, *named.values()} if (git / lfs_path(oid)).exists())
    known = {*there, *(await in_thread(pointers, objects, base)).values()}
    new = [path for path, oid in named.items() if oid not in known]
    filters = await attributes.filters_of(objects, commit, new) if new else {}
    if lost := [path for path in new if filters[path] == "lfs"]:
        what = f"{lost[0]} is a Git LFS pointer whose content was never committed"
        raise GitFailed(what, where=remote.location, fix="commit the file itself in the Feature's clone")
    for start in range(0, len(there), _AT_ONCE):
        command = ("push", "--object-id", _REMOTE, *there[start : start + _AT_ONCE])
        if (pushed := await _contact(objects, origin, remote, base, env, *command)).code:
            what = f"git could not upload the Git LFS files: {pushed.stderr}"
            raise GitFailed(what, where=remote.location, fix="check that `git lfs push` reaches it with no prompt")


async def not_in(origin: Origin, git: Path, tips: Sequence[str], saved: Sequence[str], env: Env) -> list[str]:
    """Lists the commits of `tips`, beyond the `saved` ones, that add content which a checkout lacks."""
    if not (tips and origin.working_tree and (git / LFS_OBJECTS).exists()):
        return []
    users, added = await _folder_of(origin, env), await _added(git, tips, saved)
    only_here = (oid for oid in added if (git / lfs_path(oid)).exists() and not _file_in(users, oid).exists())
    return list(dict.fromkeys(added[oid] for oid in only_here))


async def _added(git: Path, tips: Sequence[str], excluded: Sequence[str]) -> dict[str, str]:
    """Returns each object that some commits add a pointer to, with one of those commits."""
    args = ("log", "-p", "--cc", "--text", "--format=commit %H", "-G^oid sha256:", "--stdin")
    log = await run_git(args, isolated_environment(GIT_DIR=git), stdin=revisions(tips, excluded))
    added, current = dict[str, str](), ""
    for commit, oid in _ADDED.findall(log.text):
        current = commit or current
        added |= {oid: current} if oid else {}
    return added


async def _contact(objects: Objects, origin: Origin, remote: Origin, base: str, env: Env, *args: str) -> GitOutput:
    """Runs git-lfs against a remote's server, or the one that the user's config or a commit's `.lfsconfig` names."""
    settings = {f"remote.{_REMOTE}.url": remote.location}
    if entry := await in_thread(lambda: trees.entry_at(objects, objects.tree(base), ".lfsconfig")):
        listing = ("config", "-z", "--no-includes", f"--blob={entry.oid}", "--get-regexp", r"^lfs\.(push)?url$")
        found = await run_git(listing, isolated_environment(GIT_DIR=objects.git), codes=ANY_CODE)
        settings |= dict(each.partition("\n")[::2] for each in found.fields)
    users = await _settings(origin, env) if origin.is_local else {}
    settings |= {key.replace("remote.origin.", f"remote.{_REMOTE}."): value for key, value in users.items()}
    return await remote.contact(
        with_config(env, *(settings | {"lfs.storage": "lfs"}).items()), objects.git, "lfs", *args
    )


async def _settings(origin: Origin, env: Env) -> dict[str, str]:
    found = await origin.ask(env, "config", "-z", "--get-regexp", r"^(lfs\.|remote\.origin\.lfs)", codes=(0, 1))
    return dict(each.partition("\n")[::2] for each in found.fields)


async def _folder_of(origin: Origin, env: Env) -> Path:
    """Returns where a repo on this machine keeps its LFS content."""
    return Path(origin.git_folder or "", (await _settings(origin, env)).get("lfs.storage", "lfs"))


def _file_in(folder: Path, oid: str) -> Path:
    return folder / lfs_path(oid).removeprefix("lfs/")


def _share_from(folder: Path, git: Path, wanted: Iterable[str]) -> None:
    for oid in wanted:
        with suppress(FileNotFoundError):
            share(_file_in(folder, oid), git / lfs_path(oid))


def _is_left_as_pointer(source: Origin, path: str) -> bool:
    with suppress(OSError):
        if source.working_tree:
            with (source.working_tree / path).open("rb") as file:
                return file.read(16) == b"version https://"
    return False
