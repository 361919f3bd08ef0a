"""A tree's files, as a runner reads them."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, cached_property

from bondsmith.facts.results import within

MAX_SOURCE_BYTES = 4 * 2**20
MAX_FILES_KEPT = 2**15  # whose tests' names are remembered. Each run of a suite with more would parse them all again.


class Tree:
    def __init__(
        self,
        files: Collection[str],
        read: Callable[[str], bytes | None],
        is_link: Callable[[str], bool] = lambda path: False,
    ) -> None:
        self.files, self.is_link = files, is_link
        self.read = cache(lambda path: read(path) if path in files else None)

    def __contains__(self, path: str) -> bool:
        return path in self.files

    def is_folder(self, path: str) -> bool:
        return path in self._folders

    def leads_elsewhere(self, path: str) -> bool:
        """Whether it is a link or a submodule."""
        return path in self and (self.is_link(path) or self.read(path) is None)

    def source(self, path: str) -> bytes:
        """The content to parse. Empty for a file that is not there, or is so large that it must be generated."""
        content = self.read(path) or b""
        return content if len(content) <= MAX_SOURCE_BYTES else b""

    def text(self, path: str) -> str:
        return self.source(path).decode("utf-8-sig", errors="replace")

    def under(self, folder: str, suffixes: tuple[str, ...] = ("",)) -> list[str]:
        found = [path for path in self.files if path.endswith(suffixes)]
        return found if folder == "." else [path for path in found if within(path, folder)]

    def named(self, name: str) -> list[str]:
        """The files with this last part, in any folder."""
        return self._by_name.get(name, [])

    def find(self, reported: str, cwd: str) -> str:
        """The file that a report means by a path, absolute or from a folder near `cwd`. Empty if there is none."""
        if not reported.startswith("/"):
            near = (join(folder, reported) for folder in (cwd, *parents(cwd)))
            if found := next((path for path in near if path in self), ""):
                return found
        same_name = self.named(posixpath.basename(reported))
        if inside := [path for path in same_name if reported.endswith(f"/{path}")]:
            return max(inside, key=len)
        below = [path for path in same_name if path.endswith(f"/{reported}")]
        return min(below, key=lambda path: (not within(path, cwd), len(path)), default="")

    def find_folder(self, reported: str, cwd: str) -> str:
        """The folder that a report means by a path."""
        near = (join(folder, reported) for folder in (cwd, *parents(cwd)))
        inside = (folder for folder in self._folders if reported.endswith(f"/{folder}"))
        return next((folder for folder in near if folder in self._folders), "") or max(inside, key=len, default="")

    @cached_property
    def _folders(self) -> set[str]:
        direct = {path.rpartition("/")[0] or "." for path in self.files}
        return {folder for inner in direct for folder in (inner, *parents(inner))}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.files:
            found[path.rpartition("/")[2]].append(path)
        return found


def join(folder: str, *paths: str) -> str:
    return posixpath.normpath(posixpath.join(folder, *paths))


def relative(path: str, folder: str) -> str:
    """Returns a path as seen from a folder. Both are from the root."""
    return posixpath.relpath(f"/{path}", f"/{folder}")


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def parents(path: str) -> Iterator[str]:
    """The folders around a path, from the nearest to the root, which is `.`."""
    while path.strip("/") not in (".", ""):
        path = folder_of(path)
        yield path


def moved_folders(renames: Mapping[str, str], new: Tree, suffix: str) -> dict[str, str]:
    """Maps each folder that has no such file left to the one that most of its files went to."""
    went: dict[str, Counter[str]] = defaultdict(Counter)
    for before, after in renames.items():
        if before.endswith(suffix):
            went[folder_of(before)][folder_of(after)] += 1
    left = {folder_of(path) for path in new.files if path.endswith(suffix)} if went else set()
    return {folder: targets.most_common(1)[0][0] for folder, targets in went.items() if folder not in left}
