"""The targets to build, and the words to filter their tests by, in order to run the tests of some files."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from bondsmith.runners.languages.rust import doctests
from bondsmith.runners.languages.rust.crates import files_by_module
from bondsmith.runners.languages.rust.names import has_unknown_examples, names
from bondsmith.runners.languages.rust.targets import Place, Target, Targets
from bondsmith.runners.selection import NO_TEST

_STARTS_PROGRAMS = re.compile(rb"\bprocess::(Command|\{|\*)|current_exe|cargo_bin|libloading|trycmd|snapbox|\btarget/")


@dataclass(frozen=True)
class Part:
    package: str
    kind: str  # of a target, or `doc`
    name: str
    can_be_built_alone: bool
    filters: tuple[str, ...] | None  # each test of the files has one in its name. None if all have to run


def parts_for(files: Collection[str], targets: Targets) -> list[Part] | None:
    """A target is built even if the files have no test, as they may not compile. None if a test is in no known one."""
    tree, places = targets.tree, [place for path in files for place in targets.places_of(path)]
    if any(_may_be_built(path, targets) for path in files if path.endswith(".rs") and not targets.places_of(path)):
        return None
    wanted = dict.fromkeys(place.target for place in places)
    manifests = {each.package: each.manifest for each in wanted}
    if any(manifests.get(each.package, each.manifest) != each.manifest for each in targets.all):
        return None
    parts = [_part(target, [each for each in places if each.target == target], targets) for target in wanted]
    has_pages = any(not path.endswith(".rs") and b"```" in tree.source(path) for path in files)
    for library in (each for each in targets.all if each.kind == "lib" and (has_pages or each in wanted)):
        sources = {place.file: tree.source(place.file) for place in places if place.target == library}
        filters = tuple(_end_of(path) for path, source in sources.items() if doctests.examples(source))
        is_unknown = has_pages or any(map(has_unknown_examples, sources.values()))
        if filters or is_unknown:
            is_alone = _needs_no_program(library, targets)
            parts.append(Part(library.package, "doc", library.name, is_alone, None if is_unknown else filters))
    return parts


def _may_be_built(path: str, targets: Targets) -> bool:
    """Whether a file of no known target has tests that may yet run. Those of a new module on old code do not."""
    tree = targets.tree
    if not re.search(rb"test|```", tree.source(path)):
        return False
    if not any(path in targets.unplaced_beside(each) for each in targets.all):
        return True
    name = re.escape(re.sub(r"(/mod)?\.rs$", "", path).rpartition("/")[2]).encode(errors="replace")
    named = re.compile(rb"\bmod\s+((r#)?%s\s*;|\$)|\b%s(/mod)?\.rs\b|automod" % (name, name))
    return any(named.search(tree.source(each)) for each in tree.under(".", (".rs",)))


def _part(target: Target, places: Sequence[Place], targets: Targets) -> Part:
    """The option that selects a target selects those like it in the command's other packages too."""
    of_its_kind = (each for each in targets.all if each.kind == target.kind)
    alike = [each for each in of_its_kind if each.kind == "lib" or each.name == target.name]
    is_alone = all(each.is_plain for each in alike) and _needs_no_program(target, targets)
    filters = sorted({each.rpartition("r#")[2] for place in places for each in _filters(place, targets)})
    can_filter = "" not in filters and all(each.has_harness for each in alike) and _is_regular(target, targets)
    return Part(target.package, target.kind, target.name, is_alone, tuple(filters or [NO_TEST]) if can_filter else None)


def _filters(place: Place, targets: Targets) -> Iterator[str]:
    """Yields the module of each test, or in a target's first file its name, since every module has a `tests` too."""
    found = names(place, targets)
    for module in found.unknown_in:
        yield "".join(f"{each}::" for each in (*place.module, *module))
    for test in found.tests:
        yield "::".join((*place.module, *test[:-1], "") if place.module else test)


def _is_regular(target: Target, targets: Targets) -> bool:
    """Whether each test is reported as its own file's, as it is not where two files are one module by turns."""
    files = files_by_module(target.root, targets.tree)
    return not any(files.get(each.module) != each.file and names(each, targets) for each in targets.places_in(target))


def _needs_no_program(target: Target, targets: Targets) -> bool:
    """Whether its tests start nothing that only the whole command builds, such as an example. That would be stale."""
    # The programs of an integration test's own package are built with it.
    programs = (each for each in targets.all if each.kind in ("bin", "example") or each.package != target.package)
    if all(each.kind == "bin" and each.package == target.package and target.kind == "test" for each in programs):
        return True
    built = (each for each in targets.all if each == target or (each.kind == "lib" and each.package == target.package))
    sources = (targets.tree.source(place.file) for each in built for place in targets.places_in(each))
    return not any(map(_STARTS_PROGRAMS.search, sources))


def _end_of(path: str) -> str:
    """A part of the names of a file's doctests, which begin with its path from some folder."""
    return "/".join(path.split("/")[-2 if path.endswith("/mod.rs") else -1 :])
