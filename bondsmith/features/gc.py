"""Measures a home's use of the disk, and frees what can be made again."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bondsmith.base.atomic import DRAFTS
from bondsmith.base.files import is_real_folder, remove, small_text
from bondsmith.base.locks import holding
from bondsmith.base.text import named
from bondsmith.features import unsaved
from bondsmith.features.replay.runs import bulk_of
from bondsmith.git.clone import STATE_FOLDER, CloneWork
from bondsmith.git.origin import Origin
from bondsmith.git.store import Store
from bondsmith.home import set_aside
from bondsmith.home.paths import FeatureFolder, Home
from bondsmith.home.replays import ReplayFolder, replay_names, runs_of
from bondsmith.home.sealed import seal_key
from bondsmith.views import status

IDLE_SECONDS = 24 * 3600  # after which nobody can still be at work on a store or a temporary file


@dataclass(frozen=True)
class Usage:
    """In bytes, before anything was freed."""

    name: str
    state: str
    used: int
    freed: int
    kept: tuple[str, ...] = ()  # what would have been freed, and why it was not
    notices: tuple[str, ...] = ()  # where the work in freed clones went


@dataclass(frozen=True)
class GarbageCollector:
    home: Home
    dry_run: bool
    force: bool = False  # also frees the work in finished Features' clones, and what they have set aside

    async def run(self) -> tuple[list[Usage], list[Usage]]:
        """Returns the usage of each Feature, and of each repo."""
        if not self.home.repos.is_dir():
            return [], []
        with holding(self.home.repos):  # one gc at a time
            features = status.summaries(self.home)
            users: dict[str, list[str]] = {}
            for feature in features:
                for repo in feature["repos"]:
                    users.setdefault(Origin.parse(repo["origin"]).slug, []).append(feature["state"])
            repos = sorted(folder for folder in self.home.repos.glob("*") if folder.is_dir())
            usages = [await self._feature(each) for each in features]
            return [*usages, *self._replays(), *self._abandoned()], [self._repo(each, users) for each in repos]

    def _replays(self) -> Iterator[Usage]:
        """A run's clones and stores go as soon as it is judged, unless a crash comes between."""
        for replay in (ReplayFolder(self.home.replays / name) for name in replay_names(self.home)):
            used = sum(map(size, (replay.path, *(run.path for run in runs_of(self.home, replay.name)))))
            judged = () if replay.is_running else replay.judged()
            left = (path for run in judged for path in bulk_of(self.home, replay, run))
            yield Usage(replay.name, "a replay", used, self._free(*left))

    def _abandoned(self) -> Iterator[Usage]:
        """Frees what an `init` or an `rm` left when it was killed."""
        tops = (self.home.features, self.home.replays)
        for folder in filter(
            _is_idle, (each for top in tops for kind in ("draft", "trash") for each in top.glob(f".{kind}-*"))
        ):
            yield Usage(folder.name, "left by a crash", size(folder), self._free(folder))

    async def _feature(self, view: status.FeatureSummary) -> Usage:
        folder = self.home.folder_for(view["name"])
        usage = Usage(folder.name, view["state"], size(folder.path), 0)
        if view["state"] == "done":
            with suppress(BlockingIOError, FileNotFoundError), holding(folder.path, wait=False):  # or a Driver has it
                if status.feature_summary(self.home, folder.name, seal_key(self.home))["seq"] == view["seq"]:
                    return await self._free_clones(folder, view, usage)
        return usage

    async def _free_clones(self, folder: FeatureFolder, view: status.FeatureSummary, usage: Usage) -> Usage:
        """Frees each clone whose work can be kept without it. An edit or a merge makes sense only in its clone."""
        stores = {repo["name"]: Store.of(self.home, repo["origin"]) for repo in view["repos"]}
        heads = {repo["name"]: repo["head"] for repo in view["repos"]}
        freed, kept, notices = 0, list[str](), list[str]()
        for clone in unsaved.clones_of(folder, stores):
            work = await unsaved.work_in(clone, heads[clone.path.name])
            if not self.force and (work.edited or work.staged or work.problems):
                kept.append(f"{clone.path}: {unsaved.described(work)}")
                continue
            work = CloneWork(commits=work.commits) if self.force else work
            if self.dry_run:
                files = [f"{clone.path.name}/{name}" for name in work.files]
                freed -= sum(size(clone.path.parent / name) for name in files)
                notices += [f"would set aside, from {clone.path.parent}: {named(files)}"] if files else []
            else:
                keeper = unsaved.keeper(folder, clone.path.parent.name)
                await unsaved.take_out(keeper, clone, work)
                notices += unsaved.kept_notices(keeper)
            freed += self._free(*clone.folders)
        if self.force:
            freed += self._free(*set_aside.folders(folder.path))
        return replace(usage, freed=freed, kept=tuple(kept), notices=tuple(notices))

    def _repo(self, folder: Path, users: Mapping[str, Sequence[str]]) -> Usage:
        store = Store(folder, Origin(small_text(folder / "origin") or folder.name))
        states, used = users.get(folder.name, ()), size(folder)
        open_ones = sum(state != "done" for state in states)
        state = f"{open_ones} of {len(states)} Features open" if states else "no Feature"
        has_work = store.refs("refs/heads") or store.refs("refs/bondsmith")
        if not states and not has_work and _is_idle(folder / "origin"):
            return Usage(store.origin.location, state, used, self._free(folder))
        freed = self._free(*_leftovers(store)) + (0 if open_ones else self._free_checkouts(folder / "checkouts"))
        return Usage(store.origin.location, state, used, freed)

    def _free_checkouts(self, folder: Path) -> int:
        freed = 0
        for lock in folder.glob("*.lock"):
            with suppress(BlockingIOError), holding(lock, wait=False):  # or a Gate runs in it
                freed += self._free(lock.with_suffix(""))
        return freed

    def _free(self, *paths: Path) -> int:
        """Removes paths, and returns their size. Each is renamed first, so that a killed gc leaves no half of one."""
        freed, trash = sum(map(size, paths)), self.home.path / ".freed"
        if not self.dry_run:
            for path in filter(os.path.lexists, paths):
                remove(trash)
                remove(path.rename(trash))
        return freed


def size(path: Path) -> int:
    """Measures the disk space of a file or folder. What vanishes meanwhile counts as nothing."""
    total = 0
    with suppress(OSError):
        total += path.lstat().st_blocks * 512
        if is_real_folder(path):
            total += sum(size(path / name) for name in os.listdir(path))
    return total


def _leftovers(store: Store) -> Iterator[Path]:
    """Yields the state of clones that are gone, and what was being written at a crash."""
    for record in store.folder.glob(f"{STATE_FOLDER}/*/path"):
        if not os.path.lexists(small_text(record)) and _is_idle(record):
            yield record.parent
    for pattern in (DRAFTS, f"git/{DRAFTS}", f"git/objects/*/{DRAFTS}", "git/objects/*/tmp_*"):
        yield from filter(_is_idle, store.folder.glob(pattern))


def _is_idle(path: Path) -> bool:
    return path.exists() and time.time() - path.stat().st_mtime > IDLE_SECONDS
