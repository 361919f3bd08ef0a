"""What an ecosystem reads from manifests, and what it asks to be put beside a tree.

A consumer and its libraries are folders side by side. Every path of a `Site` or a `Wiring` is from the folder that
holds them, so the same plan serves a Gate's checkout and a Worker's clone on any host.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from bondsmith.facts.scope import NeededBy
from bondsmith.runners.paths import in_test_folder, is_foreign
from bondsmith.runners.tree import Tree, folder_of, join

CARGO_FOLDER = ".cargo"  # the one folder of a Wiring that is in no tree, and so serves them all


@dataclass(frozen=True)
class Package:
    ecosystem: str
    name: str
    folder: str  # in its repo


@dataclass(frozen=True)
class Requirement:
    ecosystem: str
    name: str  # of a package. Where only a path or a URL is given, its last part
    needed_by: NeededBy = "code"
    is_place: bool = False  # so the name may be a repo's


@dataclass(frozen=True)
class Site:
    """A repo's files, and where they are."""

    tree: Tree
    folder: str
    kept: str  # a folder for what is made for it, which no commit has

    def path(self, *inner: str) -> str:
        return join(self.folder, *inner)


@dataclass(frozen=True)
class Source:
    """A package that is to come from a tree."""

    package: Package
    site: Site
    released: Tree  # the repo before the Feature, which an installed copy is like

    @property
    def folder(self) -> str:
        return self.site.path(self.package.folder)


@dataclass
class Wiring:
    files: dict[str, str] = field(default_factory=dict)  # there before the set-up. One that starts with #! is a program
    links: dict[str, str] = field(default_factory=dict)  # made after it, in place of whatever it has installed
    variables: dict[str, str] = field(default_factory=dict)  # each names a path
    first_on: dict[str, str] = field(default_factory=dict)  # the folder that is to lead each of these search paths
    python_hook: str = ""  # a file that each virtual environment of the tree is to run as it starts

    def __or__(self, other: "Wiring") -> "Wiring":
        return Wiring(
            self.files | other.files,
            self.links | other.links,
            self.variables | other.variables,
            self.first_on | other.first_on,
            self.python_hook or other.python_hook,
        )


class Ecosystem(ABC):
    name: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]] = ()  # of source that can import a package which no manifest names

    @abstractmethod
    def packages(self, tree: Tree) -> Iterable[Package]: ...

    @abstractmethod
    def requirements(self, tree: Tree) -> Iterable[Requirement]: ...

    @abstractmethod
    def wiring(self, consumer: Site, sources: Sequence[Source]) -> Wiring:
        """Says what makes the consumer take these packages from their trees, whichever versions it asks for."""

    def manifests_to_install(self, consumer: Site, sources: Sequence[Source], command: str) -> Mapping[str, str]:
        """Returns the consumer's files as its set-up `command` is to find them, so that it needs no release."""
        return {}

    def obstacle(self, consumer: Tree, programs: Collection[str]) -> str:
        """Names what would keep the consumer from the wiring, given the programs that its Gates start."""
        return ""

    def needs_set_up(self, source: Source) -> bool:
        """Whether the package can be imported only once its repo's own set-up has run."""
        return False

    def build(self, sources: Sequence[Source]) -> str:
        """Returns what has to run after that, from the root of the repo that these are in."""
        return ""


def folders_with(tree: Tree, *names: str) -> list[str]:
    """Lists the folders with one of these files, but for samples and other people's code."""
    paths = (path for name in names for path in tree.named(name))
    return sorted({folder_of(path) for path in paths if not (is_foreign(path) or in_test_folder(path))})
