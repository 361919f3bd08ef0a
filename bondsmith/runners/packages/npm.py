"""npm and pnpm: a library is a link in `node_modules`, to its tree, which is installed and built first."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from bondsmith.runners.languages.javascript.builds import in_build_order
from bondsmith.runners.languages.javascript.source import SUFFIXES
from bondsmith.runners.packages.port import Ecosystem, Package, Requirement, Site, Source, Wiring, folders_with
from bondsmith.runners.tables import JSON, YAML, Data, table
from bondsmith.runners.tree import Tree, folder_of, join, parents, relative

MANIFEST = "package.json"
_FOR_CODE = ("dependencies", "peerDependencies", "optionalDependencies")
_SECTIONS = (*_FOR_CODE, "devDependencies")
_NPM_LOCKS = ("package-lock.json", "npm-shrinkwrap.json")
_NAME = re.compile(r"(@\w[\w.-]*/)?\w[\w.-]*")
_Link = tuple[str, str, str, str]  # a package's folder from the lock file's, a section, a name, and the link for it


class Npm(Ecosystem):
    name, suffixes = "npm", SUFFIXES

    def packages(self, tree: Tree) -> Iterable[Package]:
        names = {folder: str(data.get("name") or "") for folder, data in _manifests(tree).items()}
        return [Package(self.name, name, folder) for folder, name in names.items() if _NAME.fullmatch(name)]

    def requirements(self, tree: Tree) -> Iterable[Requirement]:
        for data in _manifests(tree).values():
            for section, _, name in _required(data):
                yield Requirement(self.name, name, "code" if section in _FOR_CODE else "tests")

    def manifests_to_install(self, consumer: Site, sources: Sequence[Source], command: str) -> Mapping[str, str]:
        """Each library becomes a link, in the lock file too. Yarn's is installed as it is, and linked afterwards."""
        if re.search(r"\b(yarn|bun)\b", command):
            return {}
        tree, by_name = consumer.tree, {each.package.name: each for each in sources}
        is_pnpm, texts, links = bool(re.search(r"\bpnpm\b", command)), {}, defaultdict[str, list[_Link]](list)
        for folder, data in _manifests(tree).items():
            names = ("pnpm-lock.yaml",) if is_pnpm else _NPM_LOCKS
            locks = [join(top, name) for top in parents(join(folder, MANIFEST)) for name in names]
            for section, alias, name in [each for each in _required(data) if each[2] in by_name]:
                way = relative(by_name[name].folder, consumer.path(folder))
                data[section][alias] = wanted = f"{'link' if is_pnpm else 'file'}:{way}"
                texts[join(folder, MANIFEST)] = JSON.dump(data)
                if lock := next(filter(tree.__contains__, locks), ""):
                    links[lock].append((relative(folder, folder_of(lock)), section, alias, wanted))
        texts |= {lock: _with_links(tree.read(lock) or b"", is_pnpm, tuple(own)) for lock, own in links.items()}
        return texts if all(texts.values()) else {}

    def obstacle(self, consumer: Tree, programs: Collection[str]) -> str:
        for folder in folders_with(consumer, "yarn.lock") if "yarn" in programs else ():
            linker = YAML.read(join(folder, ".yarnrc.yml"), consumer).get("nodeLinker", "pnp")
            if linker == "pnp" and "__metadata:" in consumer.text(join(folder, "yarn.lock")):
                return "Yarn's Plug'n'Play does not read node_modules"
        return ""

    def needs_set_up(self, source: Source) -> bool:
        data = JSON.read(join(source.package.folder, MANIFEST), source.site.tree)
        is_prepared = "prepare" in table(data, "scripts")  # npm runs that script of a package that it links
        return is_prepared or any(table(data, section) for section in _FOR_CODE) or bool(self.build([source]))

    def build(self, sources: Sequence[Source]) -> str:
        manifests = _manifests(tree := sources[0].site.tree)
        folders = in_build_order([each.package.folder for each in sources], manifests, tree)
        if any("build" not in table(manifests[each], "scripts") for each in folders):
            folders = ["."] if "build" in table(manifests, ".", "scripts") else []
        return " && ".join(f"(cd {shlex.quote(f'./{folder}')} && npm run build)" for folder in folders)

    def wiring(self, consumer: Site, sources: Sequence[Source]) -> Wiring:
        wiring = Wiring()
        for source in sources:
            name, data = source.package.name, JSON.read(join(source.package.folder, MANIFEST), source.site.tree)
            places = {(".", name)}
            for folder, own in _manifests(consumer.tree).items():
                places.update((folder, alias) for _, alias, each in _required(own) if each == name)
            programs = (
                {name.rpartition("/")[2]: data["bin"]} if isinstance(data.get("bin"), str) else table(data, "bin")
            )
            for folder, alias in sorted(places):
                wiring.links[consumer.path(folder, "node_modules", alias)] = source.folder
                for program in filter(_NAME.fullmatch, programs):
                    target = join(source.folder, str(programs[program]))
                    wiring.links[consumer.path(folder, "node_modules/.bin", program)] = target
        return wiring


def _manifests(tree: Tree) -> dict[str, Data]:
    return {folder: JSON.read(join(folder, MANIFEST), tree) for folder in folders_with(tree, MANIFEST)}


def _required(data: Data) -> Iterator[tuple[str, str, str]]:
    """Yields the section of each dependency, the name that it is imported by, and the package's own name.

    Another name for a package that is also required by its own asks for another version of it, and is left out.
    """
    direct = {alias for section in _SECTIONS for alias in table(data, section)}
    for section in _SECTIONS:
        for alias, wanted in table(data, section).items():
            name = found[1] if (found := re.match(r"npm:(@?[^@]+)", str(wanted))) else alias
            if _NAME.fullmatch(alias) and (name == alias or name not in direct):
                yield section, alias, name


@lru_cache(maxsize=16)
def _with_links(source: bytes, is_pnpm: bool, links: tuple[_Link, ...]) -> str:
    """Rewrites a lock file, which is slow to parse and is asked for at each run. Returns "" if it cannot be read."""
    if not (lock := (YAML if is_pnpm else JSON).load(source)):
        return ""
    for each in links:
        (_link_for_pnpm if is_pnpm else _link_for_npm)(lock, *each)
    return json.dumps(lock, default=str)  # which is YAML too


def _link_for_npm(lock: Data, member: str, section: str, alias: str, wanted: str) -> None:
    packages, target = table(lock, "packages"), join(member, wanted.removeprefix("file:"))
    table(packages, "" if member == "." else member, section)[alias] = wanted
    nested = join(member, "node_modules", alias)
    place = nested if nested in packages else f"node_modules/{alias}"
    was = table(packages, place)
    for inner in [each for each in packages if each.startswith(f"{place}/")]:
        del packages[inner]
    packages[place] = {"resolved": target, "link": True}
    packages.setdefault(target, {"version": was["version"]} if "version" in was else {})
    if "dependencies" in lock:  # the first two formats
        table(lock, "dependencies")[alias] = {"version": f"file:{target}"}


def _link_for_pnpm(lock: Data, member: str, section: str, alias: str, wanted: str) -> None:
    importer = table(lock, "importers", member) if "importers" in lock else lock
    if section != "peerDependencies":
        importer.setdefault(section, {})[alias] = {"specifier": wanted, "version": wanted}
    elif alias in table(importer, "dependencies"):  # pnpm has installed the peer by itself
        importer["dependencies"][alias] = {"specifier": wanted, "version": wanted}
