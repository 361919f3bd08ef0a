"""What detection looks at, and what it proposes."""

import os
import shutil
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bondsmith.runners.paths import in_test_folder, is_foreign
from bondsmith.runners.tree import Tree, folder_of

Linter = tuple[str, str, str]  # role, tool, command


@dataclass(frozen=True)
class Install:
    """What one project adds to `[setup]`. Its paths are from the repo's root."""

    folder: str = "."
    run: str = ""  # in that folder
    when_changed: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()


@dataclass(frozen=True)
class Proposal:
    """A Gate that detection found."""

    tool: str  # the runner, linter or type checker
    run: str
    cwd: str = "."
    role: str = "test"
    install: Install = Install()
    has_tests: bool = True
    has_manifest: bool = True


@dataclass(frozen=True, eq=False)
class RepoFiles:
    tree: Tree
    working_tree: Path | None  # the user's, for what is installed there
    env: Mapping[str, str]
    purpose: Literal["check", "feature", "file"] = "check"  # two known trees; trees to come; other machines too
    tokens: Collection[str] = ()  # the variables that hold a forge's token
    borrows: bool = True  # False where the dependencies are meant to change

    def program(self, name: str) -> str | None:
        return shutil.which(name, path=self.env.get("PATH", ""))

    def local(self, path: str) -> Path | None:
        """A file or folder that the user has, and git does not."""
        found = self.working_tree / path if self.working_tree and path not in self.tree else None
        return found if found and os.path.exists(found) else None

    def users_copy(self, path: str) -> bytes | None:
        found = self.working_tree and self.working_tree / path
        return found.read_bytes() if found and found.is_file() else None

    def can_borrow(self, lock: str | None) -> bool:
        """Whether what the user has installed will do. A Worker may change a lock file, and then it would not."""
        if lock and lock in self.tree:
            return self.purpose == "check" and self.users_copy(lock) == self.tree.read(lock)
        return self.borrows and self.purpose != "file"

    def projects(self, manifests: Iterable[str]) -> list[str]:
        """The folders with one of these files, but for those that hold samples or other people's code."""
        folders = {folder_of(path) for name in manifests for path in self.tree.named(name) if not is_foreign(path)}
        return sorted(folder for folder in folders if not in_test_folder(f"{folder}/"))
