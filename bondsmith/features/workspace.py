"""A lane's clones: one of each repo, side by side."""

import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import anyio

from bondsmith.base import atomic
from bondsmith.base.event_loop import in_thread
from bondsmith.base.events import Heads
from bondsmith.base.files import is_folder_in, is_real_folder, remove, small_text
from bondsmith.base.names import NO_TASK
from bondsmith.driver.state import Lane, State
from bondsmith.facts.needs import MissingFact
from bondsmith.features import unsaved
from bondsmith.gates.user_deps.native import native_of
from bondsmith.gather.withheld import files_in
from bondsmith.git import filters
from bondsmith.git.clone import Clone, CloneWork
from bondsmith.git.history import origin_refs
from bondsmith.git.keeper import Keeper
from bondsmith.git.own_files import is_copy
from bondsmith.git.store import Store
from bondsmith.home.paths import FeatureFolder
from bondsmith.hosts.runtime import beside, harness_files


@dataclass(frozen=True)
class Workspace:
    folder: FeatureFolder
    state: State
    lane: Lane
    stores: Mapping[str, Store]

    @property
    def root(self) -> Path:
        return self.folder.clones / (self.lane.task or NO_TASK)

    @property
    def cwd(self) -> Path:
        return self.root / next(iter(self.lane.commits)) if len(self.lane.commits) == 1 else self.root

    @property
    def _stamp_file(self) -> Path:
        """Says which lineage and bases the clones were prepared for. It lies where no Worker may write."""
        return self.folder.clones / f".{self.root.name}.lineage"

    @property
    def withheld(self) -> Path | None:
        """The folder of the lane's withheld tests, which is laid out like `cwd`."""
        return self.folder.withheld / str(self.lane.withholding.folder) if self.lane.withholding else None

    @property
    def withheld_by_repo(self) -> dict[str, Path]:
        top = self.withheld
        return {repo: top / (self.root / repo).relative_to(self.cwd) for repo in self.lane.commits} if top else {}

    @property
    def _testers_mark(self) -> Path:
        """Is there from when a Worker that withholds is given the clones, until the next Step's Worker is."""
        return self.folder.clones / f".{self.root.name}.withholds"

    @property
    def must_hide_withheld(self) -> bool:
        """Whether the lane has tests that are withheld from the Workers of its Step."""
        if not self.lane.withholding or self.lane.withholding.added or self.state.step_of(self.lane).withholds:
            return False
        return self.lane.withholding.has_files or any(map(files_in, self.withheld_by_repo.values()))

    def _wanted_stamp(self) -> list[str]:
        return [str(self.lane.lineage), *(commits.base for commits in self.lane.commits.values())]

    @property
    def is_current(self) -> bool:
        """Whether what is in the clones continues the lane's own work."""
        return small_text(self._stamp_file).split()[:1] == self._wanted_stamp()[:1]

    def clone(self, repo: str) -> Clone:
        return Clone(self.stores[repo], self.root / repo)

    def _fork(self, repo: str) -> str:
        base = self.lane.commits[repo].base
        return base if base == self.lane.upstream else self.state.bases[repo]

    def prepared(self) -> dict[str, Path]:
        """Returns the clones that the lane's last Worker had, unless the Driver has moved its commits since."""
        return {repo: self.root / repo for repo in self.lane.commits} if self.is_current else {}

    @property
    def is_ready(self) -> bool:
        """Whether the user can go on in the clones as they are."""
        whole = all(self.clone(repo).head() for repo in self.lane.commits)
        is_due = self.must_hide_withheld if self._testers_mark.exists() else self.state.step_of(self.lane).withholds
        return whole and not is_due and small_text(self._stamp_file).split() == self._wanted_stamp()

    async def prepare(self, *, disposable: bool = False, afresh: bool = False) -> list[str]:
        """Puts the clones at the lane's commits. With `disposable`, nothing that is done in them continues the lane.

        With `afresh`, no uncommitted work stays. Returns what the user is to be told of the work that had to make way.
        """
        await self._restore_harness_files()
        notices = await self._hand_over()
        fresh, keeper = afresh or not self.is_current, unsaved.keeper(self.folder, self.root.name)
        for repo in self.state.plan.repos:
            if commits := self.lane.commits.get(repo):
                merging = commits.base if commits.merged else None
                clone, base = self.clone(repo), self.state.plan.repos[repo].base_branch
                shown = (await in_thread(origin_refs, clone.store.git)).shown(base, self._fork(repo))
                await clone.prepare(commits.head, self.state.branch, merging, fresh=fresh, keeper=keeper, shown=shown)
            else:
                head = self.lane.libraries.heads.get(repo, self.state.heads[repo])
                await self.clone(repo).prepare(head, self.state.branch, keeper=keeper)
        atomic.replace(self._stamp_file, "none" if disposable else " ".join(self._wanted_stamp()))
        return [*notices, *unsaved.kept_notices(keeper)]

    async def _hand_over(self) -> list[str]:
        """Removes the clones of a tester that has withheld tests, before another Worker gets them.

        It has run those tests there, so they may be in any cache, build, log or git object of the clones. What is set
        aside is to be put back in another folder, which no Worker is given.
        """
        if self.state.step_of(self.lane).withholds:
            await in_thread(partial(atomic.replace, self._testers_mark, "", durable=True), abandon=False)
            return []
        apart = self.root.with_name(f"{self.root.name}@withheld")
        keeper = unsaved.keeper(self.folder, apart.name)
        if self._testers_mark.exists() and await in_thread(lambda: self.must_hide_withheld):
            for repo, folder in self.withheld_by_repo.items():
                await in_thread(self._take_out_withheld, keeper, self.clone(repo), folder, abandon=False)
            await self._remove(keeper)
        if keeper.files:
            apart.mkdir(exist_ok=True)
        self._testers_mark.unlink(missing_ok=True)
        return list(unsaved.kept_notices(keeper))

    def _take_out_withheld(self, keeper: Keeper, clone: Clone, folder: Path) -> None:
        """Deletes the copies. A clone with commits that the store lacks is set aside whole, to keep them out of it."""
        tracked = clone.store.files(self.lane.commits[clone.path.name].head)
        for name in files_in(folder):
            is_inside = is_folder_in(clone.path, os.path.dirname(name))
            if name not in tracked and is_inside and is_copy(clone.path, folder, name):
                remove(clone.path / name)
        if clone.has_uncollected_commits():
            keeper.move(self.root, [clone.path.name])

    async def _remove(self, keeper: Keeper) -> None:
        """Removes the clones, and hands what was left in them to the keeper."""
        repos = self.state.plan.repos
        if is_real_folder(self.root):
            for repo, head in (self.state.heads | self.lane.heads).items():
                await unsaved.take_out(keeper, self.clone(repo), await unsaved.work_in(self.clone(repo), head))
            await in_thread(keeper.move, self.root, unsaved.beside_clones(self.root, repos), abandon=False)
        for path in (self._stamp_file, self.root, *(each for repo in repos for each in self.clone(repo).folders[1:])):
            await in_thread(remove, path, abandon=False)

    async def prepare_for_user(self) -> list[str]:
        """Like `prepare`, but leaves alone what the user may have begun there."""
        await self._restore_harness_files()
        if self.is_ready:
            return []
        return await replace(self, lane=self.lane.moved(await self.found())).prepare()

    async def _restore_harness_files(self) -> None:
        """Puts back what was replaced for a session that a crash ended, or that ran on the user's terminal.

        A file that cannot go back, since the Worker wrote another in its place, is set aside. So is what the user
        wrote here while the Worker ran on a host.
        """
        for repo in self.state.heads if len(self.state.heads) > 1 else ():
            await in_thread(beside.put_back_manifests, None, str(self.root / repo), abandon=False)
        for repo in self.lane.commits:
            await in_thread(harness_files.restore, None, str(self.root / repo), abandon=False)
            if is_real_folder(overwritten := harness_files.overwritten(self.root / repo)):
                overwritten.rename(unsaved.keeper(self.folder, self.lane.task or NO_TASK).place_for(repo))

    async def reset_config(self) -> None:
        for repo in self.lane.commits:
            await self.clone(repo).reset_config()

    @asynccontextmanager
    async def setting_up(self, say: Callable[[str], None], libraries: Sequence[str] = ()) -> AsyncIterator[None]:
        """Surrounds the `[setup]` of the repos and their `libraries`, to learn which files it makes: nobody's work.

        An edit of a file that it is about to copy again is set aside first.
        """
        tables = {repo: self.state.plan.repos[repo].config.setup for repo in (*self.lane.commits, *libraries)}
        heads = self.lane.heads.items()
        built = await in_thread(lambda: [repo for repo, head in heads if native_of(self.stores[repo], head).projects])
        built += libraries
        if not (repos := [repo for repo, table in tables.items() if table.run or table.copied or repo in built]):
            yield
            return
        before = {repo: await self._work(repo) for repo in repos}
        keeper = unsaved.keeper(self.folder, self.root.name)
        for repo, work in before.items():
            copied = await in_thread(self._edited_copies, repo, work, tables[repo].copied)
            await in_thread(keeper.move, self.root, copied, abandon=False)
        for notice in unsaved.kept_notices(keeper):
            say(notice)
        try:
            yield
        finally:
            with anyio.CancelScope(shield=True):
                for repo in libraries:  # a consumer's set-up may write them
                    await self.clone(repo).reset_config()
                for repo, work in before.items():
                    old = {name for name in work.files if f"{repo}/{name}" not in keeper.files}
                    if not work.problems:
                        now = await self._work(repo)
                        made = {*now.files, *now.copies} - old
                        await in_thread(self.clone(repo).note_made, made, abandon=False)

    def _edited_copies(self, repo: str, work: CloneWork, patterns: Sequence[str]) -> list[str]:
        checkout, globs = self.stores[repo].origin.working_tree, [each.replace("**/", "*") for each in patterns]
        names = (name for name in (*work.untracked, *work.ignored) if any(fnmatchcase(name, each) for each in globs))
        copies = (name for name in names if checkout and (checkout / name).is_file())
        return [f"{repo}/{name}" for name in copies if not is_copy(self.root / repo, checkout, name)]

    async def _work(self, repo: str) -> CloneWork:
        return await unsaved.work_in(self.clone(repo), self.state.heads[repo])

    async def holds_work(self) -> bool:
        """Whether the clones have anything that the Feature's branch lacks."""
        return any([await self._work(repo) != CloneWork() for repo in self.lane.commits])

    async def collect(self) -> Heads:
        """Returns the clones' commits. Each new tip is kept under a ref, so that going back loses nothing."""
        await self._restore_harness_files()
        heads = {repo: await self.clone(repo).collect() for repo in self.lane.commits}
        for repo, head in heads.items():
            if head != (commits := self.lane.commits[repo]).head:
                known = (commits.head, commits.base, self._fork(repo))
                await filters.refuse_unfiltered(self.stores[repo], head, known)
                await self.keep(repo, head)
        return heads

    async def keep(self, repo: str, commit: str) -> None:
        await self.stores[repo].set_ref(self.tip_ref(commit), commit)

    def tip_ref(self, commit: str) -> str:
        return f"refs/{self.state.branch}/tips/{self.root.name}/{commit[:12]}"

    async def left_over(self) -> list[str]:
        """Lists the files in the clones that git would commit and no commit has, from the folder of clones."""
        works = {repo: await self._work(repo) for repo in self.lane.commits}
        return [f"{repo}/{name}" for repo, work in works.items() for name in (*work.edited, *work.untracked)]

    async def found(self) -> Heads:
        """Returns the commits made since the Driver last looked: by hand, or by a Worker that was cut off."""
        with suppress(MissingFact):
            return await self.collect() if self.is_current else {}
        return {}
