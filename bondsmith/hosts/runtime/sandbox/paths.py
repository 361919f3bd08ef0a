"""What a sandbox does with each path. The rule for the longest path that holds a file decides."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal

# layer: readable, and a write is thrown away. Where the sandbox has no layers it is only readable.
Use = Literal["hidden", "read", "layer", "write"]
Resolver = Callable[[str], "list[str]"]
MAX_LINKS = 40


class Paths:
    """Rules for real paths. A later rule for the same path replaces an earlier one."""

    def __init__(self) -> None:
        self.uses: dict[str, Use] = {}
        self.links: dict[str, str] = {}  # those on the way to a path that is shown, and where each leads
        self.on_the_way = resolver()

    def show(self, use: Use, paths: Iterable[str]) -> None:
        """Gives those of the paths that exist a use. A layer covers all that is readable in it."""
        for path in dict.fromkeys(paths):
            if os.path.isabs(path) and os.path.exists(path):
                *links, real = self.on_the_way(path)
                if use == "layer":
                    for each in self._inside(real):
                        if self.uses[each] == "read":
                            del self.uses[each]
                if use != "read" or self.use_of(real) != "layer":
                    self.uses[real] = use
                self.links.update({link: os.readlink(link) for link in links})

    def hide(self, paths: Iterable[str], *, whole: bool = False) -> None:
        """With `whole`, also what was shown inside them."""
        for *_, path in map(self.on_the_way, filter(os.path.exists, filter(os.path.isabs, paths))):
            for each in self._inside(path) if whole else ():
                del self.uses[each]
            self.uses[path] = "hidden"

    def _inside(self, real: str) -> list[str]:
        """Lists the paths `within` this one that have a rule."""
        return [each for each in self.uses if each.startswith(real) and within(each, real)]

    def use_of(self, real: str) -> Use:
        for each in ancestors(real):
            if each in self.uses:
                return self.uses[each]
        return "hidden"

    def around(self, real: str) -> Use:
        """Returns the use that a path would have with no rule of its own."""
        return "hidden" if real == "/" else self.use_of(real.rpartition("/")[0] or "/")

    def rules(self) -> list[tuple[str, Use]]:
        """Lists the rules that change anything, each folder before what is in it."""
        return [(path, use) for path, use in sorted(self.uses.items()) if use != self.around(path)]


def _target(link: str) -> str:
    try:
        return os.readlink(link)
    except (OSError, ValueError):
        return ""


def on_the_way(path: str, target_of: Callable[[str], str] = _target, start: Sequence[str] = ("/",)) -> list[str]:
    """Lists the links through which a path leads, and then the real path. It goes on from `start`, such a list."""
    done, left, links = start[-1].rstrip("/"), path.split("/")[::-1], [*start[:-1]]
    while left:
        if (name := left.pop()) == "..":
            done = done.rpartition("/")[0]
        elif name not in ("", "."):
            here = f"{done}/{name}"
            if len(links) < MAX_LINKS and (target := target_of(here)):
                links.append(here)
                done = "" if target.startswith("/") else done
                left += target.split("/")[::-1]
            else:
                done = here
    return [*links, done or "/"]


def resolver() -> Resolver:
    """Returns an `on_the_way` that looks at each path only once, for working out one policy."""
    target_of = functools.cache(_target)
    to_folder = functools.cache(functools.partial(on_the_way, target_of=target_of))

    @functools.cache
    def resolve(path: str) -> list[str]:
        folder, _, name = path.rpartition("/")
        return on_the_way(name, target_of, to_folder(folder))

    return resolve


def within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def ancestors(path: str) -> Iterator[str]:
    """Yields an absolute path, and then each folder around it."""
    yield path
    while path != (path := path.rpartition("/")[0] or "/"):
        yield path


def expanded(path: str, home: str) -> str:
    return home + path[1:] if path == "~" or path.startswith("~/") else path
