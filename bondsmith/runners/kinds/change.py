"""Decides, file by file, whether a change may alter behaviour."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

from bondsmith.base.text import named
from bondsmith.facts.kinds import ChangeKind, Harmless
from bondsmith.facts.results import within
from bondsmith.runners.kinds import other_languages
from bondsmith.runners.kinds.comparison import Comparison, Pair
from bondsmith.runners.kinds.outline import TOP_LEVEL
from bondsmith.runners.kinds.program import Program, reader_of
from bondsmith.runners.kinds.uses import Uses, dotted_name
from bondsmith.runners.tree import Tree, folder_of, moved_folders

MAX_FILES_NAMED = 50  # once so many need a red, the rest is not read
_TOLD_BY_NAME = (Harmless.MANIFESTS, Harmless.LOCKS, Harmless.VERSION, Harmless.TYPES, Harmless.CI, Harmless.SETTINGS)
_FOUND_BY_NAME = re.compile(r"__init__\.py|__main__\.py|(lib|main|mod)\.rs|index\.\w+|.*\.go")  # so its folder may move


@dataclass(frozen=True)
class Diff:
    old: Tree
    new: Tree
    changed: Collection[str]
    renames: Mapping[str, str]  # as git sees them, from the old path to the new
    new_modes: Collection[str]  # the files, by their new path, that have become executable or a link, or ceased to be
    is_test: Callable[[str], bool]


def kind_of(diff: Diff) -> ChangeKind:
    return _Change(diff).kind()


class _Change:
    def __init__(self, diff: Diff) -> None:
        self._diff, self._old, self._new = diff, Program(diff.old), Program(diff.new)
        self._old_uses, self._new_uses = Uses(self._old, diff.is_test), Uses(self._new, diff.is_test)
        self._harmless: dict[str, frozenset[Harmless]] = {}
        self._behaviour: dict[str, str] = {}
        self._is_package = cache(self._moves_as_a_package)

    def kind(self) -> ChangeKind:
        """Looks for uses of what does not ship only if all else is harmless, since that reads the whole tree."""
        aside = {path: place for path in self._diff.changed if (place := self._place(path))}
        shipped = set(self._diff.changed) - aside.keys()
        self._compare(shipped, {})
        if not self._behaviour:
            users = {path: user for path, place in aside.items() if (user := self._user(path, place))}
            self._harmless |= {path: frozenset({place}) for path, place in aside.items() if path not in users}
            if users:
                self._compare({*shipped, *users}, users)
        harmless = {path: found for path, found in self._harmless.items() if path not in self._behaviour}
        return ChangeKind(dict(sorted(harmless.items())), dict(sorted(self._behaviour.items())))

    def _sides(self, path: str) -> Iterator[Uses]:
        sides = ((self._diff.new, self._new_uses), (self._diff.old, self._old_uses))
        return (uses for tree, uses in sides if path in tree)

    def _place(self, path: str) -> Harmless | None:
        if any(path.startswith(folder) for folder in self._vendored):
            return Harmless.LOCKS
        if self._diff.is_test(path):
            return Harmless.TESTS
        places = [uses.places.of(path) for uses in self._sides(path)]
        return places[0] if all(places) else None

    @cached_property
    def _vendored(self) -> list[str]:
        """The `vendor` folders that `go mod vendor` has rewritten, for a change of their go.mod."""
        modules = (path.removesuffix("go.mod") for path in self._diff.changed if path.rpartition("/")[2] == "go.mod")
        return [f"{each}vendor/" for each in modules if f"{each}vendor/modules.txt" in self._diff.changed]

    def _user(self, path: str, place: Harmless) -> str | None:
        """Programs name manifests and settings for many reasons, so of those only source can count as used."""
        if place in _TOLD_BY_NAME and not (reader_of(path) and place in (Harmless.CI, Harmless.SETTINGS)):
            return None
        return next(self._sides(path)).user(path)

    def _compare(self, paths: set[str], users: Mapping[str, str]) -> None:
        renames = {old: new for old, new in self._diff.renames.items() if {old, new} <= paths}
        renames = {old: new for old, new in renames.items() if reader_of(old) is reader_of(new)}
        pairs = []
        for old in sorted(paths - set(renames.values())):
            if len(self._behaviour) < MAX_FILES_NAMED and (pair := self._read(old, renames.get(old, old))):
                pairs.append(pair)
        self._compare_source(pairs, renames)
        self._behaviour |= {path: f"{user} uses it" for path, user in users.items() if path in self._behaviour}

    def _read(self, old: str, new: str) -> Pair | None:
        """Returns the Outlines of a file of source. Any other file is decided here."""
        before, after = self._diff.old, self._diff.new
        if new in self._diff.new_modes:
            self._behaviour[new] = "its mode changed"
        elif before.leads_elsewhere(old) or after.leads_elsewhere(new):
            self._behaviour[new] = "a link" if before.is_link(old) or after.is_link(new) else "a submodule"
        elif old != new and not self._may_move(old, new):
            self._behaviour[new] = f"moved from {old}, and no import shows how it is found"
        elif reader_of(new):
            if (first := self._old.outline(old)) and (second := self._new.outline(new)):
                return Pair(old, new, first, second)
            self._behaviour[new] = "it cannot be parsed"
        elif old not in before or new not in after:
            self._behaviour[new] = "added" if new in after else "deleted"
        elif before.read(old) == after.read(new):
            self._harmless[new] = frozenset({Harmless.MOVES})
        elif before.source(old) and other_languages.does_the_same(new, before.source(old), after.source(new)):
            same_words = before.source(old).split() == after.source(new).split()
            self._harmless[new] = frozenset({Harmless.LAYOUT if same_words else Harmless.COMMENTS})
        else:
            self._behaviour[new] = "its code changed" if other_languages.is_code(new) else "a file that may ship"
        return None

    @cached_property
    def _folders(self) -> dict[str, str]:
        """The folders whose source has all moved."""
        suffixes = {f".{path.rpartition('.')[2]}" for path in self._diff.renames if reader_of(path)}
        renames = {old: new for old, new in self._diff.renames.items() if not self._diff.is_test(old)}
        return {old: new for each in suffixes for old, new in moved_folders(renames, self._diff.new, each).items()}

    def _may_move(self, old: str, new: str) -> bool:
        """Whether only imports care where a file is. A plugin, a migration or a page is found by its place."""
        if reader_of(old) and old.rpartition(".")[0] == new.rpartition(".")[0]:
            return True
        for source, target in self._folders.items():
            went_along = old.startswith(f"{source}/") and new == target + old.removeprefix(source)
            if went_along and self._is_package(source, target):
                return True
        return old.endswith(".go") or (bool(reader_of(old)) and any(self._old_uses.importers(old)))

    def _moves_as_a_package(self, source: str, target: str) -> bool:
        """Whether a folder that has moved is found by imports, or has only gone into or out of `src`."""
        if source.removeprefix("src/") == target.removeprefix("src/"):
            return True
        own = [path for path in self._diff.renames if folder_of(path) == source and reader_of(path)]
        outside = (each for path in own for each in self._old_uses.importers(path) if not within(each, source))
        return any(_FOUND_BY_NAME.fullmatch(path.rpartition("/")[2]) for path in own) and any(outside)

    def _compare_source(self, pairs: list[Pair], renames: Mapping[str, str]) -> None:
        moved = {**renames, **{old: new for old, new in self._folders.items() if renames}}
        comparison = Comparison(self._old, self._new, pairs, moved)
        for pair in pairs:
            if changed := comparison.changed(pair):
                self._behaviour[pair.new_path if pair.new_path in self._diff.new else pair.old_path] = named(changed)
            else:
                self._harmless[pair.new_path] = comparison.harmless(pair)
        if self._behaviour:
            return
        for pair in pairs:
            if used := [name for name in comparison.changed_types(pair) if self._new_uses.user_of_type(name)]:
                self._behaviour[pair.new_path] = named(used)
        thorough = Comparison(self._old, self._new, pairs, moved, is_thorough=True)
        for pair in self._importers_of(pairs):
            if changed := thorough.changed(pair):
                self._behaviour[pair.new_path] = f"{named(changed)}, where an import no longer finds the same"
        for pair in pairs:
            if module := self._left_unloaded(pair):
                self._behaviour[pair.new_path] = f"it no longer imports {module}, and nothing else does"
        for path, name in self._gone_from_their_module(pairs, comparison):
            if user := self._new_uses.namer(path, name):
                self._behaviour[user] = f"it still names {f'{name} in ' if name else ''}{path}"

    def _left_unloaded(self, pair: Pair) -> str | None:
        """Returns a module that acts as it loads, and that only an import which seemed unused was loading."""
        for name in sorted(pair.old.imports.keys() - pair.new.imports.keys() - pair.old.used - pair.old.types):
            module = self._old.origin(pair.old_path, pair.old.imports[name])[0]
            if module.endswith((".rs", "__init__.py")) or not (outline := self._new.outline(module)):
                continue
            acts = TOP_LEVEL in outline.order or (outline.order and module.endswith(".py"))
            if acts and not any(map(self._new_uses.ships, self._new_uses.importers(module))):
                return module
        return None

    def _gone_from_their_module(self, pairs: list[Pair], comparison: Comparison) -> Iterator[tuple[str, str]]:
        """Yields each Python module that has moved, with no name, and each that has lost a name to another."""
        for pair in (each for each in pairs if each.old_path.endswith(".py")):
            if not f".{dotted_name(pair.new_path)}".endswith(f".{dotted_name(pair.old_path)}"):
                yield pair.old_path, ""
            moved = (name for path, name in comparison.moves if path == pair.old_path)
            yield from ((pair.old_path, name) for name in moved if name not in pair.new.names)

    def _importers_of(self, pairs: list[Pair]) -> Iterator[Pair]:
        """Yields the shipped files that import from one which has moved or lost a name."""
        changed = {each.old_path: each for each in pairs}
        lost = (path for path, each in changed.items() if path != each.new_path or each.old.names - each.new.names)
        for path in dict.fromkeys(importer for each in lost for importer in self._old_uses.importers(each)):
            if path in changed:
                yield changed[path]
            elif self._old_uses.ships(path) and (outline := self._old.outline(path)):
                yield Pair(path, path, outline, outline)
