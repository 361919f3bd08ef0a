"""Which commands of a proof may run, where its signer is not trusted: those that the repo's own config has too."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from bondsmith.config.repo import RepoConfig
from bondsmith.errors import BadInput
from bondsmith.evidence.git.store import Store
from bondsmith.evidence.repo_config import find_config


async def own_configs(store: Store, base: str, env: Mapping[str, str]) -> list[RepoConfig]:
    """Those of the clone's HEAD, and of the proof's base if that is in its history. A proof may name any commit."""
    head = await store.fetch("HEAD", env)
    found = []
    for commit in dict.fromkeys([head, base] if await store.is_ancestor(base, head) else [head]):
        with suppress(BadInput):
            found.append((await find_config(store, commit, store.origin.working_tree, None, env, head=head))[0])
    return found


def foreign_commands(config: RepoConfig, own: Iterable[RepoConfig]) -> list[str]:
    known = {command for each in own for command in _commands(each)}
    return [command for command in _commands(config) if command not in known]


def _commands(config: RepoConfig) -> Iterator[str]:
    """Variables and the folder decide what a command does, a canary is code, and `copy` reads the user's files."""
    for name, gate in config.gates.items():
        variables = "".join(f"{key}={value!r} " for key, value in sorted(gate.env.items()))
        folder = "" if gate.cwd == "." else f" in {gate.cwd!r}"
        yield from (f"{variables}{command!r}{folder}" for command in (gate.before, gate.run, gate.after) if command)
        if canary := config.tests_of(name).canary:
            yield f"the canary {canary.text!r} in {canary.file or 'a test file'}"
    if config.setup.run:
        yield f"the set-up {config.setup.run!r}"
    yield from (f"a copy of {path!r}" for path in config.setup.copied)
