"""What a tree that uses other repos is to find beside it, as a value."""

from dataclasses import dataclass, field

from bondsmith.base.errors import BadInput
from bondsmith.gates.beside import Beside
from bondsmith.gates.setup import GateCaller, TreeSetup
from bondsmith.gates.used import RepoAt
from bondsmith.git.history import History
from bondsmith.hosts.port import Borrowed, Slot

KEPT = ".bondsmith-kept"
# What a Gate's checkout has beside its tree.
TAKEN_NAMES = ("tree", "kept", "out", "home", "copies", "beside", "index", "notes.json", "kept.json")


@dataclass(frozen=True)
class Library:
    at: RepoAt
    folder: str
    whole: str  # its tree, with submodules
    caller: GateCaller  # as if for its own Gates
    history: History
    setup: TreeSetup | None  # None where its files are enough
    beside: Beside


@dataclass(frozen=True)
class LibraryPlan:
    """The default is that of a repo on its own."""

    libraries: tuple[Library, ...] = ()
    beside: Beside = field(default_factory=Beside)

    @property
    def commits(self) -> dict[str, str]:
        return {each.at.name: each.at.commit for each in self.libraries}

    @property
    def is_proven(self) -> bool:
        return all(each.at.is_proven for each in self.libraries)

    @property
    def set_ups(self) -> list[tuple[GateCaller, TreeSetup]]:
        return [(each.caller, each.setup) for each in self.libraries if each.setup]

    def borrowed(self, slot: Slot) -> Borrowed:
        deps = [setup.user_deps for _, setup in self.set_ups if slot.local]
        return sum((Borrowed(each.folders, tuple(map(str, each.sources))) for each in deps), Borrowed())


def check_name(name: str, where: str) -> None:
    """Refuses a repo under `uses` that no Gate could find by its name."""
    if name in TAKEN_NAMES:
        what = f"../{name} is taken in a Gate's checkout"
        raise BadInput(what, where=where, fix="clone that repo into a folder of another name")
