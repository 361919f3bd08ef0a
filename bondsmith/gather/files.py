"""Gathers the Facts about documents, commits and a Worker's clone."""

from fnmatch import fnmatchcase
from pathlib import Path

from bondsmith.base.errors import BadInput
from bondsmith.base.event_loop import in_thread
from bondsmith.base.userfiles import read_text
from bondsmith.facts.needs import (
    ChangedFiles,
    ChangedFilesMatching,
    Document,
    Documents,
    IsAncestor,
    MissingFact,
    RepoFile,
    RepoPaths,
    Uncommitted,
)
from bondsmith.gather.sources import Sources, gathers
from bondsmith.git.clone import Clone
from bondsmith.git.objects import Unreadable
from bondsmith.git.store import Store
from bondsmith.runners.paths import matches


@gathers(Document)
def document(need: Document, sources: Sources) -> str:
    if path := _paths(sources).get(need.name):
        return _text(path)
    raise MissingFact(f"{need.name} was not written")


@gathers(Documents)
def documents(need: Documents, sources: Sources) -> dict[str, str]:
    return {name: _text(path) for name, path in _paths(sources).items() if fnmatchcase(name, need.pattern)}


def _paths(sources: Sources) -> dict[str, Path]:
    return sources.documents.paths() if sources.documents else {}


def _text(path: Path) -> str:
    try:
        return read_text(path)
    except BadInput as error:
        raise MissingFact(f"{path.name} {error.what}: {error.fix}") from None


@gathers(RepoFile)
def repo_file(need: RepoFile, sources: Sources) -> bytes:
    try:
        content = _store_with(sources, need.repo, need.commit).read(need.commit, need.path)
    except Unreadable as error:
        raise MissingFact(f"{need.path} cannot be read: {error.what}") from None
    if content is None:
        raise MissingFact(f"there is no file {need.path} in {need.commit[:12]}")
    return content


@gathers(IsAncestor)
async def is_ancestor(need: IsAncestor, sources: Sources) -> bool:
    store = await in_thread(_store_with, sources, need.repo, need.ancestor, need.descendant)
    return await store.is_ancestor(need.ancestor, need.descendant)


@gathers(ChangedFiles)
def changed_files(need: ChangedFiles, sources: Sources) -> tuple[str, ...]:
    try:
        return _store_with(sources, need.repo, need.old, need.new).changed_paths(need.old, need.new)
    except Unreadable as error:
        raise MissingFact(error.what) from None


@gathers(ChangedFilesMatching)
def changed_files_matching(need: ChangedFilesMatching, sources: Sources) -> dict[str, bool]:
    return {
        path: matches(need.globs, path) for path in changed_files(ChangedFiles(need.repo, need.old, need.new), sources)
    }


@gathers(Uncommitted)
async def uncommitted(need: Uncommitted, sources: Sources) -> tuple[str, ...]:
    """Lists the clone's changed files, but no untracked ones: a Gate fails on a commit that lacks one that it needs."""
    store = await in_thread(_store_with, sources, need.repo, need.commit)
    path = sources.clones.get(need.repo)
    return await Clone(store, path).uncommitted(sources.checked_out.get(need.repo, need.commit)) if path else ()


def _store_with(sources: Sources, repo: str, *commits: str) -> Store:
    store = sources.stores[repo]
    for commit in commits:
        if not store.has(commit):
            raise MissingFact(f"{repo} has no commit {commit[:12]}")
    return store


@gathers(RepoPaths)
def repo_paths(need: RepoPaths, sources: Sources) -> tuple[str, ...]:
    store = sources.stores[need.repo]
    return tuple(store.files(store.with_submodules(need.commit)))
