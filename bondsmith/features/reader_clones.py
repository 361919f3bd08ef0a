"""The clones of a read-only Step. Each of its Workers has new ones, so none finds what another left or is writing."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bondsmith.base.events import Heads
from bondsmith.base.files import is_real_folder
from bondsmith.features import unsaved
from bondsmith.features.workspace import Workspace
from bondsmith.flow.schema import Worker


@dataclass(frozen=True)
class ReaderWorkspace(Workspace):
    worker: Worker

    @property
    def root(self) -> Path:
        own = super().root
        return own.with_name(f"{own.name}@{self.state.step_of(self.lane).name}.{self.worker.name}")

    async def discard(self) -> list[str]:
        """Removes the clones, unless they are of an interactive Worker, where the user may want to go on.

        What was left in them is set aside, to be put back in the lane's own. Returns what the user is to be told.
        """
        if self.worker.interactive or not is_real_folder(self.root):
            return []
        await self._restore_harness_files()
        own = super().root
        await self._remove(keeper := unsaved.keeper(self.folder, own.name))
        if keeper.files:
            own.mkdir(exist_ok=True)
        return list(unsaved.kept_notices(keeper))


def readers(workspace: Workspace) -> list[ReaderWorkspace]:
    """Returns the workspace of each Worker of the lane's Step, if that is read-only."""
    folder, state, lane = workspace.folder, workspace.state, workspace.lane
    workers = step.all_workers if (step := state.step_of(lane)).read_only else ()
    return [ReaderWorkspace(folder, state, lane, workspace.stores, worker) for worker in workers]


def workspace_of(workspace: Workspace, worker: Worker) -> Workspace:
    return next((each for each in readers(workspace) if each.worker.name == worker.name), workspace)


def judged_clones(workspace: Workspace) -> dict[str, Path]:
    """Returns the clones that the Step's conditions are about."""
    if not (own := readers(workspace)):
        return workspace.prepared()
    return next((clones for each in own if (clones := each.prepared())), {})


async def collect(workspace: Workspace, say: Callable[..., None]) -> Heads:
    """Returns the commits of the first Worker that made any. All other clones are removed."""
    found = workspace.lane.heads
    for each in readers(workspace):
        heads = await each.collect() if each.prepared() else workspace.lane.heads
        if found == workspace.lane.heads != heads:
            found = heads
        else:
            say(*await each.discard())
    return found
