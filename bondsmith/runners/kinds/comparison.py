"""Compares the source of two trees by what it does.

A name counts as what it is bound to, so imports may be sorted, respelled or dropped, and a file or a top-level
definition may move as long as every name that stood for it still does.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from bondsmith.facts.kinds import Harmless
from bondsmith.runners.kinds.outline import TOP_LEVEL, Definition, Import, Name, Outline, Place, Word
from bondsmith.runners.kinds.program import Origin, Program, reader_of
from bondsmith.runners.renames import ENTRY
from bondsmith.runners.tree import folder_of


@dataclass(frozen=True)
class Pair:
    """One file's path and Outline before and after. A file that is added or deleted has one path for both."""

    old_path: str
    new_path: str
    old: Outline
    new: Outline


class Comparison:
    def __init__(
        self, old: Program, new: Program, pairs: Sequence[Pair], renames: Mapping[str, str], is_thorough: bool = False
    ) -> None:
        """`renames` are those of files, and of the folders that moved whole.

        Unless it `is_thorough` or something has moved, an import that is written the same is taken to find the same,
        which spares reading the imported files.
        """
        self._old, self._new, self._pairs, self._renames = old, new, pairs, renames
        self._is_thorough = is_thorough
        self._follows_imports = is_thorough or bool(renames or self.moves)

    @cached_property
    def moves(self) -> dict[tuple[str, str], Pair]:
        """Where each definition went that left its file, by that file's old path and its name."""
        gone, came = defaultdict[str, list[Pair]](list), defaultdict[str, list[Pair]](list)
        for pair in self._pairs:
            for name in pair.old.code.keys() ^ pair.new.code.keys():
                (gone if name in pair.old.code else came)[name].append(pair)
        found = ((name, gone[name], came[name]) for name in gone.keys() - {TOP_LEVEL, "default"})
        single = ((name, left[0], right[0]) for name, left, right in found if len(left) == len(right) == 1)
        return {(left.old_path, name): right for name, left, right in single if self._may_move(name, left, right)}

    def _may_move(self, name: str, source: Pair, target: Pair) -> bool:
        if not (reader := reader_of(source.old_path)) or reader is not reader_of(target.new_path):
            return False
        if not reader.binds_definitions:
            return self._renames.get(folder := folder_of(source.old_path), folder) == folder_of(target.new_path)
        if "." in name or name.endswith("__"):  # it is a part of its module, as `exports.f` and `__getattr__` are
            return False
        if name not in source.old.order:
            return True
        # It acts as its file loads, so whatever loaded the one file has to load the other.
        users = (each.new_path for each in self._pairs if each is source or name in each.new.used)
        return source.new_path not in self._new.tree or any(target.new_path in self._new.loads(each) for each in users)

    def changed(self, pair: Pair) -> list[str]:
        """Returns the names of what a file does differently."""
        names = [*self._definitions(pair), *self._imports(pair), *self._exports(pair)]
        if pair.new_path.endswith(".py") and not self._same_wildcards(pair):
            names.append("its `import *` lines")
        if len({pair.old.module_system, pair.new.module_system} - {""}) > 1:
            names.append("the way it is loaded")
        return list(dict.fromkeys(names))

    def changed_types(self, pair: Pair) -> Iterator[str]:
        """Yields the types that differ and that their own file does not use as values. Another file may."""
        for name in pair.old.definitions.keys() & pair.new.definitions.keys() - pair.new.code.keys():
            before, after = (list(each.definitions[name].words) for each in (pair.old, pair.new))
            if not self._same_words(pair, before, pair, after):
                yield name

    def harmless(self, pair: Pair) -> frozenset[Harmless]:
        """Returns what differs in a file that does the same."""
        old, new = pair.old, pair.new
        found = {each for each in Harmless if old.aside.get(each) != new.aside.get(each)}
        if pair.old_path != pair.new_path or old.code.keys() != new.code.keys():
            return frozenset({Harmless.MOVES})
        before, after = ([*each.imports.items(), *each.wildcards] for each in (old, new))
        if Harmless.TYPES not in found and before != after:
            found.add(Harmless.IMPORTS)
        if not found and list(old.definitions) != list(new.definitions):
            found.add(Harmless.MOVES)
        return frozenset(found or {Harmless.LAYOUT})

    def _definitions(self, pair: Pair) -> Iterator[str]:
        arrived = {name for (_, name), target in self.moves.items() if target is pair}
        for name, before in pair.old.code.items():
            target = self.moves.get((pair.old_path, name), pair)
            after = target.new.code.get(name, Definition())
            for member in before.members | after.members:
                words = before.members.get(member, ()), after.members.get(member, ())
                if not self._same_words(pair, words[0], target, words[1]):
                    yield member if after.members else name
        yield from (name for name in pair.new.code if name not in pair.old.code and name not in arrived)
        is_in_place = pair.old.package and pair.new.package and folder_of(pair.old_path) == folder_of(pair.new_path)
        if is_in_place and pair.old.package != pair.new.package:
            yield "the name of its package"
        stayed = pair.old.code.keys() & pair.new.code.keys()
        before_order, after_order = ([name for name in each.order if name in stayed] for each in (pair.old, pair.new))
        if before_order != after_order and sorted(before_order) == sorted(after_order):
            yield f"the order of its {TOP_LEVEL}"

    def _same_words(self, source: Pair, before: Sequence[Word], target: Pair, after: Sequence[Word]) -> bool:
        return len(before) == len(after) and all(
            self._same(source, old, target, new) and not self._has_lost_exports(source, old)
            for old, new in zip(before, after, strict=True)
        )

    def _has_lost_exports(self, source: Pair, word: Word) -> bool:
        """Whether a word stands for a whole module that exports less than it did. Code may take anything from it."""
        if not (self._is_thorough and isinstance(word, Name | Import)):
            return False
        module, *names = self._old.origin(source.old_path, word)
        pairs = (each for each in self._pairs if each.old_path == module and not names)
        return any(each.old.exports.keys() & each.old.code.keys() - each.new.exports.keys() for each in pairs)

    def _same_wildcards(self, pair: Pair) -> bool:
        """Whether `import *` gives the same. Its lines may change places if no name has two meanings among them."""
        before = [self._followed(self._old.origin(pair.old_path, each)) for each in pair.old.wildcards]
        after = [self._new.origin(pair.new_path, each) for each in pair.new.wildcards]
        if before == after or sorted(before) != sorted(after):
            return before == after
        meanings: dict[str, Origin] = {name: (pair.new_path, name) for name in pair.new.code}
        for wildcard, (module, *_) in zip(pair.new.wildcards, after, strict=True):
            if (names := self._new.star_names(module)) is None:
                return False
            for name in names:
                origin = self._new.origin(pair.new_path, Import(wildcard.module, (name,)))
                if meanings.setdefault(name, origin) != origin:
                    return False
        return True

    def _same(self, source: Pair, old: Word, target: Pair, new: Word) -> bool:
        if isinstance(old, Place):
            return Place(self._renames.get(old.path, old.path)) == new
        if not (isinstance(old, Name | Import) and isinstance(new, Name | Import)):
            return old == new
        if old == new and not self._follows_imports and _binding(source.old, old) == _binding(target.new, new):
            return True
        return self._followed(self._old.origin(source.old_path, old)) == self._new.origin(target.new_path, new)

    def _followed(self, origin: Origin) -> Origin:
        """Returns where something of the old tree is now."""
        path, *names = origin
        target = self.moves.get((path, names[0])) if names else None
        return target.new_path if target else self._renames.get(path, path), *names

    def _imports(self, pair: Pair) -> Iterator[str]:
        """Yields the imports that matter apart from the code that uses them: for their effect, or to other files."""
        old, new = pair.old.imports, pair.new.imports
        for name in old | new:
            if name in old and name in new:
                is_kept = self._same(pair, old[name], pair, new[name]) and old[name].after == new[name].after
                is_kept = is_kept and not _is_reordered_effect(pair, name)
                is_kept = is_kept or (_is_only_a_type(pair.old, name) and _is_only_a_type(pair.new, name))
            elif _needs_submodule(pair.new if name in old else pair.old, name):
                is_kept = False
            elif name in old:
                is_kept = old[name].side_effect != "likely" or self._is_explained(pair, name, self._old)
                is_kept = is_kept and not (name in pair.old.definitions and name in pair.new.definitions)
            else:
                is_kept = new[name].side_effect == "no" or self._is_explained(pair, name, self._new)
            if not is_kept:
                yield f"the import of {name}"

    def _is_explained(self, pair: Pair, name: str, side: Program) -> bool:
        """Whether an import that only one side has is there for that side's code or types, or for what moved."""
        path, outline = (pair.old_path, pair.old) if side is self._old else (pair.new_path, pair.new)
        top = name.partition(".")[0]
        if _is_only_a_type(outline, top):
            return True
        if _uses(outline, name):
            return True
        module, *names = side.origin(path, outline.imports[name])
        if names:
            return self._has_moved((module, *names), side)
        return module in {*self._renames, *self._renames.values()} or module not in self._other(side).tree

    def _other(self, side: Program) -> Program:
        return self._new if side is self._old else self._old

    def _has_moved(self, origin: Origin, side: Program) -> bool:
        if side is self._old:
            return origin[:2] in self.moves
        return any((target.new_path, name) == origin[:2] for (_, name), target in self.moves.items())

    def _exports(self, pair: Pair) -> Iterator[str]:
        for _, name in self.moves if ENTRY.fullmatch(pair.old_path) or pair.old.wildcards else ():
            if self._old.offers(pair.old_path, name) and not self._new.offers(pair.new_path, name):
                yield f"the export of {name}"
        old, new = pair.old.exports, pair.new.exports
        for name in old | new:
            if name in old and name in new:
                is_kept = self._same(pair, old[name], pair, new[name])
            else:
                is_kept = self._is_export_explained(pair, name, self._old if name in old else self._new)
            if not is_kept and name not in pair.old.code.keys() ^ pair.new.code.keys():
                yield f"the export of {name}"

    def _is_export_explained(self, pair: Pair, name: str, side: Program) -> bool:
        """Whether an export that only one side has is of a type, has another name now, or serves what moved."""
        path, outline = (pair.old_path, pair.old) if side is self._old else (pair.new_path, pair.new)
        word, others = outline.exports[name], (pair.new if side is self._old else pair.old).exports.values()
        module, *names = side.origin(path, word)
        defining = side.outline(module) if module in side.tree else None
        if name in outline.imports and (name in outline.used or name in outline.types) and path.endswith(".py"):
            return True  # a package imports it for its own use
        if defining and _gives_only_types(defining, names):
            return True
        if not names or not re.fullmatch(r"\w+", name):
            both = ((word, each) if side is self._old else (each, word) for each in others)
            is_renamed = not re.fullmatch(r"\w+", name) or module in {*self._renames, *self._renames.values()}
            return is_renamed and any(self._same(pair, old, pair, new) for old, new in both)
        needers = (target.new for (source, _), target in self.moves.items() if source == pair.old_path)
        return side is self._new and any(name in each.imports and name in each.used for each in needers)


def _binding(outline: Outline, word: Name | Import) -> object:
    if isinstance(word, Import):
        return None
    return outline.imports.get(word.parts[0]), word.parts[0] in outline.code


def _is_reordered_effect(pair: Pair, name: str) -> bool:
    """Whether a module that is imported only for its effect, such as a patch, now follows other imports."""
    imported, top = pair.old.imports[name], name.partition(".")[0]
    if imported.parts or imported.side_effect != "likely" or pair.old_path.endswith((".go", "__init__.py")):
        return False
    if top in pair.old.used or top in pair.old.types:
        return False
    both = pair.old.imports.keys() & pair.new.imports.keys()
    before, after = (both.intersection(takewhile(name.__ne__, each.imports)) for each in (pair.old, pair.new))
    return before != after


def _uses(outline: Outline, name: str) -> bool:
    words = (word for each in outline.code.values() for word in each.words if isinstance(word, Name))
    return any(f"{'.'.join(word.parts)}.".startswith(f"{name}.") for word in words)


def _needs_submodule(outline: Outline, name: str) -> bool:
    """Whether Python code uses `a.b` and imports only `a`, which need not load it. `os` does load `os.path`."""
    is_loaded = name == "os.path" or any(each.startswith(f"{name}.") for each in outline.imports)
    return "." in name and not is_loaded and _uses(outline, name)


def _gives_only_types(module: Outline, names: Sequence[str]) -> bool:
    return names[0] in module.types - module.code.keys() if names else not (module.code or module.exports)


def _is_only_a_type(outline: Outline, name: str) -> bool:
    return name in outline.types and name not in outline.used
