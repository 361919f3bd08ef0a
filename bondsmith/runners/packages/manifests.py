"""What a tree's manifests say in every ecosystem, and which of another repo's packages they ask for."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from bondsmith.config.repo import Gate
from bondsmith.facts.scope import NeededBy
from bondsmith.runners.commands.walk import Walk
from bondsmith.runners.packages.cargo import Cargo
from bondsmith.runners.packages.go import Go
from bondsmith.runners.packages.npm import Npm
from bondsmith.runners.packages.port import Ecosystem, Package, Requirement, Source
from bondsmith.runners.packages.python import Python
from bondsmith.runners.packages.python_manifests import normalized
from bondsmith.runners.tree import Tree

ECOSYSTEMS = (Python(), Npm(), Go(), Cargo())


@dataclass(frozen=True)
class Manifests:
    packages: tuple[Package, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    languages: frozenset[str] = frozenset()  # the ecosystems in which it could import what it does not require

    @classmethod
    def of(cls, tree: Tree) -> "Manifests":
        return cls(
            tuple(package for each in ECOSYSTEMS for package in each.packages(tree)),
            tuple(dict.fromkeys(needed for each in ECOSYSTEMS for needed in each.requirements(tree))),
            frozenset(each.name for each in ECOSYSTEMS if each.suffixes and tree.under(".", each.suffixes)),
        )

    @classmethod
    def of_all(cls, several: Iterable["Manifests"]) -> "Manifests":
        """Joins those of one repo's commits. A package is where the first of them has it."""
        parts, packages = list(several), dict[tuple[str, str], Package]()
        for package in (package for each in parts for package in each.packages):
            packages.setdefault((package.ecosystem, package.name), package)
        requirements = dict.fromkeys(needed for each in parts for needed in each.requirements)
        return cls(tuple(packages.values()), tuple(requirements), frozenset().union(*(e.languages for e in parts)))

    def required_of(self, repo: str, library: "Manifests") -> dict[Package, NeededBy]:
        """Returns the packages of another repo that it requires. One that it has itself is its own."""
        found: dict[Package, NeededBy] = {}
        for package in library.packages:
            names = {package.name, normalized(repo)} if package.folder == "." else {package.name}
            needs = {
                each.needed_by
                for each in self.requirements
                if each.ecosystem == package.ecosystem and each.name in (names if each.is_place else [package.name])
            }
            if needs and not self._has(package):
                found[package] = "code" if "code" in needs else "tests"
        return found

    def importable_of(self, library: "Manifests") -> list[Package]:
        """Returns the main packages of a repo that it is said to use, in the languages that it is written in."""
        fitting = [each for each in library.packages if each.ecosystem in self.languages and not self._has(each)]
        return [each for each in fitting if each.folder == "." or len(fitting) == 1]

    def _has(self, package: Package) -> bool:
        return any((each.ecosystem, each.name) == (package.ecosystem, package.name) for each in self.packages)


def obstacle(gate: Gate, tree: Tree, packages: Collection[Package]) -> str:
    """Says why a Gate would not take these packages from their trees, as far as its command shows that."""
    walk = Walk(gate.but(before=None, after=None), None, tree)
    programs, wanted = {*walk.programs, *(name for _, name in walk.modules)}, {each.ecosystem for each in packages}
    if wanted and (found := programs & {"docker", "podman", "docker-compose"}):
        return f"{min(found)} runs it elsewhere"
    texts = (*gate.env, gate.run, *(tree.text(path) for path in (*walk.files, *walk.scripts) if path in tree))
    if Go.name in wanted and any("GOWORK" in text for text in texts):
        return "it sets GOWORK, which is how Go is led to the library's tree"
    return next(filter(None, (each.obstacle(tree, programs) for each in ECOSYSTEMS if each.name in wanted)), "")


def by_ecosystem(sources: Sequence[Source]) -> Iterator[tuple[Ecosystem, list[Source]]]:
    for ecosystem in ECOSYSTEMS:
        if own := [each for each in sources if each.package.ecosystem == ecosystem.name]:
            yield ecosystem, own
