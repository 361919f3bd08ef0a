"""A lane's clones: one of each repo, side by side."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.events import Heads
from bondsmith.base.files import small_text
from bondsmith.base.names import NO_TASK
from bondsmith.driver.state import Lane, State
from bondsmith.facts.needs import MissingFact
from bondsmith.git.clone import Clone
from bondsmith.git.store import Store
from bondsmith.home.paths import FeatureFolder
from bondsmith.runners.registry import caches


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

    def _wanted_stamp(self) -> list[str]:
        return [str(self.lane.lineage), *(commits.base for commits in self.lane.commits.values())]

    @property
    def is_current(self) -> bool:
        """Whether what is in the clones continues the lane's own work."""
        return small_text(self._stamp_file).split()[:1] == self._wanted_stamp()[:1]

    def clone(self, repo: str) -> Clone:
        return Clone(self.stores[repo], self.root / repo)

    def prepared(self) -> dict[str, Path]:
        return {repo: self.root / repo for repo in self.lane.commits} if self._stamp_file.exists() else {}

    async def prepare(self, *, disposable: bool = False) -> None:
        """Puts the clones at the lane's commits. With `disposable`, nothing that is done in them continues the lane."""
        fresh = not self.is_current
        for repo in self.state.plan.repos:
            if commits := self.lane.commits.get(repo):
                merging = commits.base if commits.merged else None
                await self.clone(repo).prepare(commits.head, self.state.branch, merging, fresh=fresh)
            else:
                await self.clone(repo).prepare(self.state.heads[repo], self.state.branch)
        atomic.replace(self._stamp_file, "none" if disposable else " ".join(self._wanted_stamp()))

    async def prepare_for_user(self) -> Path:
        """Prepares the clones, leaving alone what the user may have begun there, and returns their folder."""
        if small_text(self._stamp_file).split() != self._wanted_stamp() or not (self.cwd / ".git").exists():
            await Workspace(self.folder, self.state, self.lane.moved(await self.found()), self.stores).prepare()
        return self.cwd

    async def collect(self) -> Heads:
        """Returns the clones' commits. Each new tip is kept under a ref, so that going back loses nothing."""
        heads = {repo: await self.clone(repo).collect() for repo in self.lane.commits}
        for repo, head in heads.items():
            if head != self.lane.commits[repo].head:
                await self.keep(repo, head)
        return heads

    async def keep(self, repo: str, commit: str) -> None:
        await self.stores[repo].set_ref(self.tip_ref(commit), commit)

    def tip_ref(self, commit: str) -> str:
        return f"refs/{self.state.branch}/tips/{self.root.name}/{commit[:12]}"

    async def left_over(self) -> list[Path]:
        """Lists the files in the clones that no commit has as they are, from the folder of clones."""
        files: list[Path] = []
        with suppress(MissingFact):
            for repo, head in (await self.found()).items():
                clone = self.clone(repo)
                names = (*await clone.uncommitted(head), *await clone.untracked(head, caches()))
                files += [Path(repo, name) for name in names]
        return files

    async def set_aside(self) -> Path | None:
        """Copies the uncommitted files to where going back cannot wipe them."""
        target = self.folder.path / "set-aside" / f"{self.root.name}-{self.state.counter}"
        files = [file for file in await self.left_over() if (self.root / file).is_file()]
        for file in files:
            (target / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.root / file, target / file, follow_symlinks=False)
        return target if files else None

    async def found(self) -> Heads:
        """Returns the commits made since the Driver last looked: by hand, or by a Worker that was cut off."""
        with suppress(MissingFact):
            return await self.collect() if self.is_current else {}
        return {}
