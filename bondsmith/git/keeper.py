"""Takes in the work that a clone is about to lose: files into a folder, and commits under refs of the store."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from bondsmith.base.files import is_folder_in, is_real_folder, make_folder
from bondsmith.git.store import Store


class KeptCommit(NamedTuple):
    store: Store
    submodule: str  # its path, or empty
    commit: str


@dataclass
class Keeper:
    folder: Path  # made when the first file comes
    branch: str  # the Feature's, after which the refs are named
    caches: tuple[str, ...] = ()  # patterns, as in .gitignore, of what is not worth keeping
    files: list[str] = field(default_factory=list)  # those that it has taken in, from `folder`
    commits: list[KeptCommit] = field(default_factory=list)

    def move(self, root: Path, names: Iterable[str]) -> None:
        """Moves files, links and folders from `root`, to the same names. It reads none, and follows no link."""
        for name in names:
            source = root / name
            if is_folder_in(root, os.path.dirname(name.rstrip("/"))) and os.path.lexists(source):
                make_folder(source.parent)  # a Worker may have made either read-only
                if is_real_folder(source):
                    make_folder(source)
                # Under its own name, a lone git directory would be put back over the clone's new one.
                source.rename(self.place_for(f"{name}-kept" if name.endswith("/.git") else name))

    def place_for(self, name: str) -> Path:
        """Returns a free path for a name. What was taken in earlier is not replaced, nor followed if it is a link."""
        *folders, last = Path(name).parts
        path = self.folder
        for part in folders:
            path /= part
            while os.path.lexists(path) and not is_real_folder(path):
                path = path.with_name(f"{path.name}~")
        path.mkdir(parents=True, exist_ok=True)
        path /= last
        while os.path.lexists(path):
            path = path.with_name(f"{path.name}~")
        self.files.append(str(path.relative_to(self.folder)))
        return path

    async def keep(self, kept: KeptCommit) -> None:
        await kept.store.set_ref(f"refs/{self.branch}/kept/{kept.commit}", kept.commit)
        if all(each.commit != kept.commit for each in self.commits):
            self.commits.append(kept)
