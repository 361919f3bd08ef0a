"""Finds a repo's config: the one that the user names, the base commit's, the working tree's, or else by detection."""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path

from anyio import to_thread

from bondsmith.base.errors import BadInput
from bondsmith.base.userfiles import decode, parse_toml, read_text, validate
from bondsmith.config.repo import CONFIG_PATH, RepoConfig
from bondsmith.git.store import Store
from bondsmith.runners.complete import complete
from bondsmith.runners.detect import config_of, propose
from bondsmith.runners.proposal import Proposal, RepoFiles
from bondsmith.runners.registry import runners
from bondsmith.runners.tree import Tree

DETECTED = "detected"


async def find_config(
    store: Store,
    commit: str,
    working_tree: Path | None,
    explicit: Path | None,
    env: Mapping[str, str] = os.environ,
    head: str | None = None,
) -> tuple[RepoConfig, str]:
    """The config, complete, and where it came from. `head` is looked at only for what the base cannot tell."""
    trees = [tree_of(store, each) for each in filter(None, (commit, head))]
    if explicit:
        return parse_config(read_text(explicit), explicit, *trees), str(explicit)
    if (committed := trees[0].read(CONFIG_PATH)) is not None:
        source = f"{CONFIG_PATH} at {commit[:12]}"
        return parse_config(decode(committed, source), source, *trees), source
    if working_tree and os.path.lexists(local := working_tree / CONFIG_PATH):
        return parse_config(read_text(local), local, *trees), str(local)
    sites = [RepoFiles(tree, working_tree, env, "check" if head else "feature") for tree in trees]
    proposals = await to_thread.run_sync(detect, sites)
    return complete(config_of(proposals), DETECTED, trees), DETECTED


def parse_config(text: str, source: object, *trees: Tree) -> RepoConfig:
    return complete(validate(RepoConfig, parse_toml(text, source), source), source, trees)


def tree_of(store: Store, commit: str) -> Tree:
    return _tree(store, store.tree(commit))


@lru_cache(maxsize=8)
def _tree(store: Store, tree: str) -> Tree:
    """Shared, so that what was read and indexed for one Fact serves the next."""
    return Tree(store.files(tree), partial(store.read, tree))


def detect(sites: Sequence[RepoFiles]) -> list[Proposal]:
    if found := propose(*sites):
        return found
    known = ", ".join(name for name, runner in runners().items() if runner.suffixes)
    raise BadInput(
        f"could not check: no test runner was detected (Bondsmith knows {known})",
        where=sites[0].working_tree or "",
        fix=f'write {CONFIG_PATH} with a [gates.test] whose `run` writes JUnit XML to "$BONDSMITH_REPORT"',
    )
