"""Python: an import hook takes a library's modules from its tree, and the set-up installs what the library needs."""

import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial

from bondsmith.runners.packages.port import Ecosystem, Package, Requirement, Site, Source, Wiring, folders_with
from bondsmith.runners.packages.python_manifests import (
    MANIFESTS,
    Project,
    files_with_requirements,
    normalized,
    required,
    requirements_in,
    with_replaced,
)
from bondsmith.runners.script import shim_text
from bondsmith.runners.tables import table
from bondsmith.runners.tree import Tree, folder_of, join, parents, relative

_LOCKS = {"uv.lock": r"\buv (sync|run)\b", "poetry.lock": r"\bpoetry\b", "pdm.lock": r"\bpdm\b"}
_NOT_SHIPPED = re.compile(
    r"tests?|testing|test_\w+|\w+_test|conftest|setup|noxfile|tasks|manage|docs?|examples?|scripts|tools|benchmarks?"
)
_SHARES_ITS_NAME = re.compile(r"\b(extend_path|declare_namespace)\(")
_NATIVE = (".c", ".cc", ".cpp", ".pyx", ".rs", ".f90")


class Python(Ecosystem):
    name, suffixes = "python", (".py",)

    def packages(self, tree: Tree) -> Iterable[Package]:
        names = {folder: Project(tree, folder).stated("name") for folder in folders_with(tree, *MANIFESTS)}
        return [Package(self.name, normalized(name), folder) for folder, name in names.items() if name]

    def requirements(self, tree: Tree) -> Iterable[Requirement]:
        for path in files_with_requirements(tree):
            for line, needed_by in requirements_in(path, tree):
                if found := required(line):
                    yield Requirement(self.name, found.name, needed_by, found.is_place)

    def manifests_to_install(self, consumer: Site, sources: Sequence[Source], command: str) -> Mapping[str, str]:
        """A library gives way to its own requirements. A lock file is installed as it is, and the hook comes first."""
        tree, locks = consumer.tree, [lock for lock, tool in _LOCKS.items() if re.search(tool, command)]
        projects = {each.package.name: Project(each.site.tree, each.package.folder) for each in sources}
        texts = {
            path: with_replaced(path, tree, partial(_in_place_of, projects))
            for path in files_with_requirements(tree)
            if not any(join(folder, lock) in tree for folder in parents(path) for lock in locks)
        }
        return {path: text for path, text in texts.items() if text is not None}

    def obstacle(self, consumer: Tree, programs: Collection[str]) -> str:
        return "tox installs its own copy" if "tox" in programs else ""

    def needs_set_up(self, source: Source) -> bool:
        project = Project(tree := source.site.tree, source.package.folder)
        stated = table(project.pyproject, "project")
        is_plain = "version" in stated and not (stated.get("dependencies") or stated.get("dynamic"))
        return not is_plain or bool(tree.under(project.folder, _NATIVE))

    def wiring(self, consumer: Site, sources: Sequence[Source]) -> Wiring:
        folder = join(consumer.kept, "python")
        hook, own = join(folder, "sitecustomize.py"), _names_of(consumer.tree)
        wiring = Wiring(variables={"BONDSMITH_USED_PYTHON": hook}, first_on={"PYTHONPATH": folder}, python_hook=hook)
        described = []
        for source in sources:
            site, project = source.site, Project(source.site.tree, source.package.folder)
            modules = {name: path for name, path in _modules(project) if name not in own}
            gone = {name for name, _ in _modules(Project(source.released, project.folder))} - own
            for name, path in modules.items():  # for type checkers, and other tools that run no hook
                wiring.links[join(folder, *name.split(".")[:-1], path.rpartition("/")[2])] = site.path(path)
            wiring |= _as_installed(project, source.package.name, consumer.kept)
            described.append(
                {
                    "name": source.package.name,
                    "roots": [relative(site.path(root), folder) for root in project.roots],
                    "modules": sorted({*modules, *gone}),
                    "projects": [relative(each, folder) for each in dict.fromkeys((source.folder, site.folder))],
                    "built": relative(site.path(".bondsmith-kept/python/built"), folder),
                }
            )
        wiring.files[hook] = f"{shim_text('python_used.py')}\n\ninstall({described!a}, {sorted(own)!a})\n"
        return wiring


def _in_place_of(projects: Mapping[str, Project], line: str) -> list[str] | None:
    if not (found := required(line)) or found.name not in projects:
        return None
    others = {name: each for name, each in projects.items() if name != found.name}
    needs = [each for each in projects[found.name].needs(found.extras) if (required(each) or found).name != found.name]
    inner = {need: _in_place_of(others, need) for need in needs}
    return [each for need, found in inner.items() for each in ([need] if found is None else found)]


def _modules(project: Project) -> Iterator[tuple[str, str]]:
    """Yields the name and the path of each module or package that it ships. Of a namespace, those are its parts."""
    tree, named, found = project.tree, normalized(project.stated("name")), dict[str, str]()
    for root in project.roots:
        for path in tree.under(root, (".py",)):
            parts = relative(path, root).removesuffix(".py").split("/")
            ends = (end for end in range(1, len(parts)) if _is_package(join(root, *parts[:end]), tree))
            parts = parts[: (end := next(ends, len(parts)))]
            is_loose = root == project.folder and f"{named}-".find(f"{normalized(parts[0])}-") != 0
            if is_loose and (_NOT_SHIPPED.fullmatch(parts[0]) or (end > 1 and path == f"{join(root, *parts)}.py")):
                continue
            if all(map(str.isidentifier, parts)) and parts[-1] != "__init__":
                place = join(root, *parts)
                found.setdefault(".".join(parts), place if _is_package(place, tree) else path)
    yield from found.items()


def _is_package(folder: str, tree: Tree) -> bool:
    start = join(folder, "__init__.py")
    return start in tree and not _SHARES_ITS_NAME.search(tree.text(start))


def _names_of(tree: Tree) -> set[str]:
    """Names what a consumer has itself, which no library's module of the same name may hide."""
    projects = [Project(tree, folder) for folder in {".", *folders_with(tree, *MANIFESTS)}]
    tops = {path.partition("/")[0].removesuffix(".py") for path in tree.under(".", (".py",))}
    return {name for each in projects for name, _ in _modules(each)} | set(filter(_NOT_SHIPPED.fullmatch, tops))


def _as_installed(project: Project, name: str, kept: str) -> Wiring:
    """Gives a library the version, the entry points and the programs that an install would."""
    if not (version := project.stated("version")):
        return Wiring()
    info, groups = join(kept, "python", f"{name.replace('-', '_')}-{version}.dist-info"), project.entry_points
    points = "".join(
        f"[{group}]\n" + "".join(f"{key} = {value}\n" for key, value in entries.items())
        for group, entries in groups.items()
    )
    metadata = f"Metadata-Version: 2.1\nName: {project.stated('name')}\nVersion: {version}\n"
    wiring = Wiring({join(info, "METADATA"): metadata, join(info, "entry_points.txt"): points})
    for program, entry in groups["console_scripts"].items():
        if (found := re.fullmatch(r"([\w.]+):([\w.]+)", str(entry))) and folder_of(program) == ".":
            code = f"import sys, {found[1]}; sys.argv[0] = {program!a}; sys.exit({found[1]}.{found[2]}())"
            python = '"$(command -v python || command -v python3)"'
            wiring.files[join(kept, "bin", program)] = f'#!/bin/sh\nexec {python} -c {shlex.quote(code)} "$@"\n'
            wiring.first_on["PATH"] = join(kept, "bin")
    return wiring
