"""Finds the files that a word of a command names, from where the command runs."""

import re
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from bondsmith.runners.shell import UNKNOWN
from bondsmith.runners.tree import Tree, folder_of, join, parents

MAX_FOLDERS = 20


@dataclass(frozen=True)
class Place:
    """Where a command is."""

    tree: Tree
    folders: tuple[str, ...]  # that it may run in, the likeliest first
    by: str = ""  # the program that it is a part of
    depth: int = 0

    @property
    def folder(self) -> str:
        return self.folders[0]

    @property
    def around(self) -> tuple[str, ...]:
        """Its folder, and each around that."""
        return self.folder, *parents(self.folder)

    def deeper(self) -> "Place":
        return replace(self, depth=self.depth + 1)

    def at(self, *folders: str) -> "Place":
        return replace(self, folders=folders)

    def moved(self, word: str) -> "Place":
        """Returns the place after a `cd`. The earlier folders stay, since it may be in a branch that is not taken."""
        if word in ("-", "popd"):
            return self.at(*self.folders[1:], self.folder)
        start, _, rest = word.partition("/")
        starts, word = ((folder_of(self.by), "."), rest) if UNKNOWN in start else (self.folders, word)
        folders = [folder for each in starts if self.tree.is_folder(folder := join(each, word))]
        return self.at(*list(dict.fromkeys((*folders, *self.folders)))[:MAX_FOLDERS])

    def exists(self, path: str) -> bool:
        """Whether it is a file of the tree, or lies behind a link or in a submodule."""
        return path in self.tree or any(map(self.tree.leads_elsewhere, parents(path)))

    def found(self, word: str) -> list[str]:
        return list(filter(self.exists, self.paths(word)))

    def paths(self, word: str) -> list[str]:
        """Returns the files that a word names. Where the tree has none, returns the path that one would have."""
        start, _, rest = word.partition("/")
        folders = self.folders
        if UNKNOWN in start:  # such as the script's own folder, or the root
            word, folders = rest, (folder_of(self.by), *folders, ".")
        if not word.strip(f"{UNKNOWN}*/.") or word.startswith(("/", "~", "-")) or "\n" in word:
            return []
        paths = [path for folder in folders if not (path := join(folder, word)).startswith("..")]
        if re.search(rf"[*?{UNKNOWN}]", word):
            globs = [path.replace(UNKNOWN, "*") for path in paths]
            return [each for each in self.tree.files if any(_matches(each, glob) for glob in globs)]
        return list(filter(self.exists, paths))[:1] or paths[:1]


def _matches(path: str, glob: str) -> bool:
    return fnmatchcase(path, glob) and ("**" in glob or path.count("/") == glob.count("/"))
