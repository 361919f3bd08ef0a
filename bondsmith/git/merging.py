"""Merges two commits in a store, with no working tree."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from bondsmith.base.environment import child_environment
from bondsmith.git import user_config
from bondsmith.git.command import Env, run_git
from bondsmith.git.origin import with_config

if TYPE_CHECKING:
    from bondsmith.git.store import Store


@dataclass(frozen=True)
class Conflict:
    tree: str  # with conflict markers in its files
    stages: tuple[str, ...]  # the sides of each conflict, as `git update-index --index-info` reads them
    text: str  # git's account of them

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(stage.partition("\t")[2] for stage in self.stages))


async def merge_trees(store: Store, ours: str, theirs: str) -> str | Conflict:
    merged = await store.run(
        "merge-tree", "--write-tree", "-z", "--allow-unrelated-histories", ours, theirs, codes=(0, 1)
    )
    tree, *rest = merged.fields
    if not merged.code:
        return tree
    end = rest.index("")
    return Conflict(tree, tuple(rest[:end]), "".join(text for text in rest[end:] if _is_message(text)).strip())


def _is_message(field: str) -> bool:
    return field.startswith("CONFLICT") and field.endswith("\n")


async def commit_tree(store: Store, tree: str, parents: tuple[str, ...], message: str, env: Env) -> str:
    """A commit by the user, signed if theirs are."""
    settings = user_config.identity(store.git)
    signs = settings.get("commit.gpgsign", "").lower() in ("true", "yes", "on", "1")
    args = ("commit-tree", "-S" if signs else "--no-gpg-sign", *(f"-p{parent}" for parent in parents), tree)
    as_user = with_config(child_environment(env), *settings.items()) | {"GIT_DIR": str(store.git)}
    text = f"{message.rstrip()}\n".replace("\0", "").encode(errors="replace")
    return (await run_git(args, as_user, stdin=text)).text
