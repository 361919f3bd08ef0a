"""Says which of the files that have a say in a Gate's verdict a change has touched, and what each was before."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from bondsmith.facts.results import within
from bondsmith.runners.commands import linters
from bondsmith.runners.commands.scripts import SOURCES, Standing, Use, imported_by, is_plainly_code
from bondsmith.runners.commands.task_runners import DEPENDENCY_KEYS
from bondsmith.runners.commands.walk import Walk
from bondsmith.runners.paths import is_data, matches
from bondsmith.runners.tables import TOML, Key, file_type, with_keys_of
from bondsmith.runners.tree import Tree, folder_of, join, moved_folders, parents, relative

_INSTALLED = ("node_modules", ".venv", "venv")
_MODULE = re.compile(r"([^/.]+)(/__(init|main)__|/index)?(\.[^/.]+)?\.(py|pyc|so|[cm]?js|ts)")
_PLUG_IN = re.compile(r"[^/]+\.(dist|egg)-info/entry_points\.txt")
_EXTENDS = re.compile(r"""\b(?:extends?|plugins|inherit_from|import)["']?\s*[:=]\s*(\[[^\]]*\]|.*)""")
_NOT_INHERITED = re.compile(r"[tj]sconfig.*\.json")  # a package needs one of its own


@dataclass(frozen=True)
class BaseForm:
    content: bytes | None  # None: the file was not there, or is no plain file
    standing: Standing


@dataclass(frozen=True)
class GateChange:
    """A change, as it bears on the Gate that `walk` has followed through the old tree."""

    walk: Walk
    new: Tree
    changed: Collection[str]
    renames: Mapping[str, str]

    @property
    def old(self) -> Tree:
        return self.walk.tree

    def base_forms(self) -> dict[str, BaseForm]:
        """Returns what to put in the place of each changed file that has a say, for the Gate to judge as it did."""
        return {path: form for path in self.changed if (form := self._whole(path) or self._part(path))}

    def _whole(self, path: str) -> BaseForm | None:
        standing = self.walk.standing(path) or self._as_config(path) or self._as_shadow(path)
        if not standing:
            return None
        before = self.old.read(self._source_of(path))
        content = self._followed(path, before) if before and path in self.new else before
        is_as_it_was = content is not None and content == self.new.read(path) and content != self.old.read(path)
        return None if is_as_it_was else BaseForm(content, standing)

    def _part(self, path: str) -> BaseForm | None:
        """Puts back the Gate's keys in a manifest, and leaves the rest, such as dependencies and the version."""
        name = path.rpartition("/")[2]
        keys = self.walk.keys.get(path, set()) | (set() if self._is_beside_the_point(path) else self._keys(name))
        if not keys or not (kind := file_type(name)):
            return None
        before, now = self.old.read(self._source_of(path)), self.new.read(path)
        if before is None and name == "Cargo.toml" and TOML.read(path, self.new).get("lints") == {"workspace": True}:
            return None
        if before and now:
            before = self._followed(path, before)
        content = with_keys_of(kind, now, before, keys, DEPENDENCY_KEYS) if not self.new.is_link(path) else before
        return None if content == now else BaseForm(content, Standing.SURE)

    # Config

    @cached_property
    def _patterns(self) -> tuple[str, ...]:
        return tuple(sorted({pattern for each in self.walk.linters for pattern in linters.config_patterns(each)}))

    def _keys(self, name: str) -> set[Key]:
        of_linters = {key for each in self.walk.linters for file, key in linters.config_keys(each) if file == name}
        return of_linters | self.walk.keys.get(f"*/{name}", set())

    def _as_config(self, path: str) -> Standing:
        is_config = bool(self._patterns) and (matches(self._patterns, path) or path in self._extended)
        if not is_config or self._is_beside_the_point(path):
            return Standing.CODE
        if _NOT_INHERITED.fullmatch(path.rpartition("/")[2]) and not self.old.is_folder(folder_of(path)):
            return Standing.CODE
        return Standing.SURE

    def _is_beside_the_point(self, path: str) -> bool:
        """Whether config went with its whole folder, or is data that the Gate's tests read."""
        folder = folder_of(path)
        is_gone = not (self.new.is_folder(folder) or folder in self.new)
        return (is_gone and path not in self._extended) or bool(self.walk.runner and is_data(path))

    @cached_property
    def _extended(self) -> set[str]:
        """The files that config takes in: other config, a plug-in, or the target of a link."""
        own = (path for path in self.old.files if matches(self._patterns, path) or path.endswith("pyproject.toml"))
        waiting, found = [*own, *self.walk.files] if self._patterns else [], set[str]()
        while waiting:
            taken = set(self._taken_in(waiting.pop())) - found
            found |= taken
            waiting += taken
        return found

    def _taken_in(self, path: str) -> Iterator[str]:
        text = self.old.text(path)
        names = [text] if self.old.is_link(path) else re.findall(r"[\w./@-]+", " ".join(_EXTENDS.findall(text)))
        files = [join(folder_of(path), name + end) for name in names for end in ("", ".json", ".js")]
        for file in (*files, *imported_by(path, self.old)):
            is_manifest = file.endswith(("pyproject.toml", "package.json"))
            if file in self.old and not is_manifest and not is_plainly_code(file, Use(path), self.old):
                yield file

    # New files that would be taken for a tool

    def _as_shadow(self, path: str) -> Standing:
        if path in self.old:
            return Standing.CODE
        if any(within(path, folder) for folder in self._folders_of_packages):
            return Standing.SURE
        folder, name = folder_of(path), path.rpartition("/")[2]
        if name in self.walk.programs and (folder in self.walk.search_path or folder.endswith(".bin")):
            return Standing.SURE
        return max(self._as_module(path.removeprefix(f"{root}/"), root) for root in parents(path))

    @cached_property
    def _folders_of_packages(self) -> list[str]:
        """Where the Gate looks for installed packages, and the old tree had none committed."""
        used = (*self.walk.folders, *map(folder_of, self.walk.scripts))
        around = {folder for each in used for folder in (each, *parents(each))}
        return [path for folder in around for each in _INSTALLED if not self.old.is_folder(path := join(folder, each))]

    def _as_module(self, inner: str, root: str) -> Standing:
        """Judges a new file by its path from a folder that modules may be loaded from."""
        if _PLUG_IN.fullmatch(inner):
            return self.walk.modules.get((root, "sitecustomize"), Standing.CODE)
        found = _MODULE.fullmatch(inner)
        name = found[1] if found else inner if self.new.is_link(join(root, inner)) else ""
        twins = (each for each in self.walk.scripts if _without_ending(each) == join(root, name))
        standings = map(self.walk.standing, twins if name else ())
        return max([self.walk.modules.get((root, name), Standing.CODE), *standings])

    # Renames

    @cached_property
    def _folder_moves(self) -> dict[str, str]:
        moves = moved_folders(self.renames, self.new, "")
        return {old: new for old, new in moves.items() if not self.new.is_folder(old) and not self.old.is_folder(new)}

    @cached_property
    def _moves(self) -> dict[str, str]:
        """Where the code's files and folders went, but not the Gate's own. One that is gone went to the empty path."""
        own = {*self.walk.scripts, *self.walk.files}
        gone = {path: self.renames.get(path, "") for path in self.changed if path not in self.new}
        moves = gone | self._folder_moves
        own |= {path for path in gone if self._patterns and matches(self._patterns, path)}
        kept = {old for old in moves if any(within(path, old) for path in own)}
        return {old: new for old, new in moves.items() if old not in kept}

    def _source_of(self, path: str) -> str:
        """Returns where a file was. Config that moved with its whole folder is the same config."""
        sources = (old for old, new in self.renames.items() if new == path and path not in self.old)
        return next((old for old in sources if self._folder_moves.get(folder_of(old)) == folder_of(path)), path)

    def _followed(self, path: str, before: bytes) -> bytes:
        """Takes each line of the new form that differs from the old only by naming code where it now is."""
        if not self._moves:
            return before
        folders = {".", self.walk.gate.cwd, folder_of(path)}
        names = {
            relative(old, each): new and relative(new, each) for old, new in self._moves.items() for each in folders
        }
        now = {tuple(line.split()): line for line in (self.new.read(path) or b"").splitlines(keepends=True)}

        def renamed(found: re.Match[bytes]) -> bytes:
            name = found[2].decode(errors="replace")
            return found[1] + names[name].encode(errors="replace") if name in names else found[0]

        def followed(line: bytes) -> bytes:
            moved = re.sub(rb"((?:\./)?)([\w.-]+(?:/[\w.-]+)*)", renamed, line)
            return now.get(tuple(moved.split()), line) if moved != line else line

        return b"".join(map(followed, before.splitlines(keepends=True)))


def _without_ending(path: str) -> str:
    """Returns what a module's path has in common with any other file that would be imported in its place."""
    return re.sub(r"(/(index|__init__|__main__))?\.(py|[cm]?js|ts)$", "", path) if path.endswith(SOURCES) else ""
