"""Reads what a repo keeps in `.bondsmith/`: its config, its Triage rules and its Flows."""

import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.errors import BadInput
from bondsmith.base.userfiles import decode, parse_toml, read_text, validate
from bondsmith.config.access import Access
from bondsmith.config.repo import CONFIG_PATH, DETECTED, RepoConfig
from bondsmith.config.settings import Settings
from bondsmith.facts.results import within
from bondsmith.facts.scope import Repo
from bondsmith.flow.folders import REPO_FLOWS
from bondsmith.gates.environment import inherited, referenced
from bondsmith.git.store import Store
from bondsmith.git.trees import FOLDER, SUBMODULE, SYMLINK
from bondsmith.runners.complete import complete
from bondsmith.runners.detect import config_of, propose
from bondsmith.runners.proposal import Proposal, RepoFiles
from bondsmith.runners.registry import faults, runners
from bondsmith.runners.starter_configs import render_starters, starters
from bondsmith.runners.tables import Data, table
from bondsmith.runners.tree import Tree

MAX_TREES_KEPT = 8
_CONTENTS: deque[dict[str, bytes | None]] = deque(maxlen=MAX_TREES_KEPT)  # by blob id, for trees to share


def load_repo(
    store: Store,
    branch: str,
    commits: Sequence[str],
    explicit: Path | None,
    settings: Settings,
    env: Mapping[str, str],
    *,
    borrows: bool = True,
) -> Repo:
    """Returns the repo as it is at the first of `commits`. A second, the head, is read only for what that cannot tell.

    Its config is the one that the user names, or the commit's, or the working tree's, or else it is detected. One that
    the change itself adds is not the user's word: it can only add to the detected Gates, or stand in for none.
    """
    trees, working_tree = [tree_of(store, each) for each in commits], store.origin.working_tree
    found = (read_text(explicit), str(explicit)) if explicit else read_repo_file(store, commits[0], CONFIG_PATH)
    tokens = settings.forge_token_variables
    repos = [
        RepoFiles(each, working_tree, env, "check" if commits[1:] else "feature", tokens, borrows) for each in trees
    ]
    is_users = explicit or (found and not adds_config(store, commits[0], commits[-1]))
    if found and _only_amends(data := parse_toml(*found)):
        if is_users:
            detected = config_of(detect(repos)).model_dump(exclude_defaults=True, by_alias=True)
            config = complete(validate(RepoConfig, _merged(detected, data), found[1]), found[1], trees)
            return repo_with(store, branch, config, found[1])
        found = None
    if found and is_users:
        return repo_with(store, branch, parse_config(*found, *trees), found[1])
    added = found and _without_grants(parse_config(*found, *trees), env)
    if found and added and not propose(*repos):
        return repo_with(store, branch, added, found[1])
    config = complete(config_of(detect(repos)), DETECTED, trees)
    return repo_with(store, branch, _with_checks_of(added, config) if added else config, DETECTED)


def _only_amends(data: Data) -> bool:
    """Whether a config gives no Gate a command, and so adds to what is detected."""
    return bool(data) and not any("run" in table(data, "gates", name) for name in table(data, "gates"))


def _merged(detected: Data, written: Data) -> Data:
    inner = {key: _merged(table(detected, key), each) for key, each in written.items() if isinstance(each, dict)}
    return detected | written | inner


def adds_config(store: Store, base: str, head: str) -> bool:
    """Whether a change brings a config that its base lacks, also through a link or on a disk that ignores case."""
    if base == head or store.entry(base, CONFIG_PATH):
        return False
    return any(within(CONFIG_PATH, path.casefold()) for path in store.changed_paths(base, head))


def _without_grants(config: RepoConfig, env: Mapping[str, str]) -> RepoConfig:
    """Drops what only the user may give a Gate: access, ignored files, withheld variables, repos, and leave to skip."""
    withheld = env.keys() - inherited(env, Access()).keys()

    def ordinary(table: Mapping[str, str]) -> dict[str, str]:
        return {name: value for name, value in table.items() if withheld.isdisjoint(referenced({name: value}))}

    gates = {name: gate.but(env=ordinary(gate.env), skip_without=(), uses=()) for name, gate in config.gates.items()}
    config = config.but(tests=config.tests.but(skip_without=()))
    return config.but(gates=gates, setup=config.setup.but(env=ordinary(config.setup.env), copied=()), access=Access())


def _with_checks_of(added: RepoConfig, detected: RepoConfig) -> RepoConfig:
    """Adds the Gates that run no tests, such as a linter, unless they need a set-up that the detected ones lack."""
    if added.setup.run not in (None, detected.setup.run):
        return detected
    checks = [name for name in added.gates if not added.has_report(name) and added.role_of(name) != "test"]
    return detected.but(gates={name: added.gates[name] for name in checks} | detected.gates)


def repo_with(store: Store, branch: str, config: RepoConfig, source: str) -> Repo:
    origin = store.origin
    return Repo(name=origin.name, origin=origin.location, base_branch=branch, config=config, config_source=source)


def read_repo_file(store: Store, commit: str, path: str) -> tuple[str, str] | None:
    """Returns a file's text and where it was found: in the commit, or else in the user's working tree."""
    if (committed := store.read(commit, path)) is not None:
        source = f"{path} at {commit[:12]}"
        return decode(committed, source), source
    if (working_tree := store.origin.working_tree) and os.path.lexists(local := working_tree / path):
        return read_text(local), str(local)
    return None


def export_flows(store: Store, commit: str, root: Path) -> Path:
    """Writes the Flows that a commit holds under `root`, at their place in the repo, and returns `root`."""
    folder = store.entry(commit, REPO_FLOWS)
    for path in store.files(folder.oid) if folder and folder.mode == FOLDER else ():
        if ".." not in path.split("/"):
            atomic.replace(root / REPO_FLOWS / path, store.read(commit, f"{REPO_FLOWS}/{path}") or b"")
    return root


def parse_config(text: str, source: object, *trees: Tree) -> RepoConfig:
    return complete(validate(RepoConfig, parse_toml(text, source), source), source, trees)


def tree_of(store: Store, commit: str) -> Tree:
    return _tree(store, store.tree(commit))


@lru_cache(maxsize=MAX_TREES_KEPT)
def _tree(store: Store, tree: str) -> Tree:
    """Returns one Tree for each id, so that what was read and indexed for one Fact serves the next."""
    files, own = store.files(tree), dict[str, bytes | None]()
    _CONTENTS.append(own)

    def read(path: str) -> bytes | None:
        if files[path].mode == SUBMODULE:
            return None
        oid = files[path].oid
        own[oid] = next((each[oid] for each in list(_CONTENTS) if oid in each), None) or store.read(tree, path)
        return own[oid]

    return Tree(files, read, lambda path: path in files and files[path].mode == SYMLINK)


def detect(repos: Sequence[RepoFiles]) -> list[Proposal]:
    found, where = propose(*repos), repos[0].working_tree or ""
    if any(each.has_tests for each in found):
        return found
    if others := next(filter(None, (starters(repo.tree) for repo in repos)), None):
        raise BadInput(
            f"could not check: found tests for {', '.join(map(str, others))}, which Bondsmith runs only from a config",
            where=where,
            fix=f"save this as {CONFIG_PATH}, and try it with `bondsmith doctor`\n\n{render_starters(others).rstrip()}",
        )
    if found:
        return found
    if broken := faults():
        raise broken[0]
    known = ", ".join(name for name, runner in runners().items() if runner.suffixes)
    raise BadInput(
        f"could not check: no test runner was detected (Bondsmith knows {known})",
        where=where,
        fix=f'write {CONFIG_PATH} with a [gates.test] whose `run` writes JUnit XML to "$BONDSMITH_REPORT"',
    )


def undetected(tree: Tree) -> Iterator[str]:
    """Yields a notice of the tests that the detected Gates leave out, or may."""
    if others := starters(tree):
        found = ", ".join(map(str, others))
        yield f"The tests for {found} are not run. `bondsmith setup --print` shows a Gate to add for them."
    for fault in faults():
        yield f"No tests were looked for by {fault.where}, which {fault.what}. To mend that, {fault.fix}."
