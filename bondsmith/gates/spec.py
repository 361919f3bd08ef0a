"""A Gate run as a value: all that decides what runs, and the key that its result is kept under."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property

from bondsmith.base.environment import child_environment
from bondsmith.base.event_loop import in_thread
from bondsmith.config.access import Access
from bondsmith.config.repo import Gate
from bondsmith.facts.scope import digest_of
from bondsmith.gates.environment import inherited, referenced
from bondsmith.gates.libraries import plan_for
from bondsmith.gates.library_plan import LibraryPlan
from bondsmith.gates.repo_config import tree_of
from bondsmith.gates.setup import KEY_LENGTH, GateCaller, TreeSetup, tree_setup
from bondsmith.git.store import Store
from bondsmith.hosts.pool import HostPool
from bondsmith.runners.port import Runner
from bondsmith.runners.registry import runner_of
from bondsmith.runners.selection import Selection


@dataclass(frozen=True)
class GateSpec:
    """The run reads nothing else of its caller's.

    Every field is part of the key but `limit` and the Selection's `apart`. A result says what came of those.
    """

    name: str
    gate: Gate
    runner: Runner | None  # None: the Gate gives only an exit code
    script: str  # the Gate's command, as the runner adapts it with nothing kept apart
    selection: Selection
    tree: str
    tree_with_submodules: str
    conversions: str  # a digest of what decides its files' bytes besides their blobs
    setup: TreeSetup
    keep: tuple[str, ...]  # what stays in a checkout from one run to the next
    environment: Mapping[str, str]  # what it inherits on this machine, and what an `env` table refers to
    host_environments: Mapping[str, object]  # by remote host: what the settings add to its own, and its `build`
    sandbox: str  # the setting
    confinement: tuple[str, bool]  # this machine's mechanism then, and whether the network is isolated
    access: Access
    repeat: int  # each number is a run of its own, for what has failed
    alone: bool = False  # no other Gate of the home runs on its host meanwhile
    host: str = ""  # the one on which it has to run
    libraries: LibraryPlan = field(default_factory=LibraryPlan)  # the other repos that it finds beside its tree
    limit: float | None = None  # the seconds after which it is cut off, if that is sooner than the Gate's timeout

    @property
    def reaches_outside(self) -> bool:
        """Whether it may use a service or a file that others change, and that no fingerprint can follow."""
        return bool(self.access.write or self.access.ports or self.access.hosts)

    @cached_property
    def key(self) -> str:
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "libraries"}
        values |= {"libraries": stamp} if (stamp := self.libraries.beside.stamp) else {}
        as_json = {
            "gate": self.gate.model_dump(exclude={"uses"}),
            "runner": self.runner and (self.runner.name, self.runner.tests.model_dump()),
            "access": self.access.model_dump(),
            "selection": vars(replace(self.selection, apart=None)),
            "limit": None,
            "setup": (self.setup.table.model_dump(), self.setup.stamp(local=True)),
        }
        return digest_of(values | as_json, KEY_LENGTH)


def script_of(gate: Gate, runner: Runner | None, selection: Selection, store: Store, tree: str) -> str:
    return runner.script(selection, tree_of(store, tree)) if runner else gate.run


def conversions_of(store: Store, tree: str) -> str:
    return digest_of(store.conversion_stamp(tree), KEY_LENGTH)


async def gate_spec(
    caller: GateCaller, name: str, tree: str, selection: Selection, repeat: int, pool: HostPool
) -> GateSpec:
    """Describes a run of the caller's Gate `name` on a tree or commit."""
    spec = await in_thread(_spec, caller, name, tree, selection, repeat, pool, await caller.untracked(), abandon=False)
    return replace(spec, libraries=await plan_for(caller, tree))


def _spec(
    caller: GateCaller, name: str, tree: str, selection: Selection, repeat: int, pool: HostPool, untracked: list[str]
) -> GateSpec:
    config, settings, gate = caller.config, caller.settings, caller.config.gates[name]
    runner, full_tree = runner_of(config, name), caller.store.with_submodules(tree)
    named = referenced(gate.env) | referenced(config.setup.env)
    # All of a repo's Gates share its checkouts, so each run keeps the caches of all.
    warm = {pattern for each in config.gates if (other := runner_of(config, each)) for pattern in other.warm}
    hosts = {host: (table.env, table.send_env, table.build) for host, table in settings.hosts.items()}
    available = child_environment(caller.env, tokens=caller.tokens)
    return GateSpec(
        name=name,
        gate=gate,
        runner=runner,
        script=script_of(gate, runner, replace(selection, apart=None), caller.store, full_tree),
        selection=selection,
        tree=caller.store.tree(tree),
        tree_with_submodules=full_tree,
        conversions=conversions_of(caller.store, full_tree),
        setup=tree_setup(caller, full_tree, untracked),
        keep=(*(f"/{path}" for path in config.setup.keep), *sorted(warm)),
        environment=inherited(available, caller.access) | {each: available[each] for each in named & available.keys()},
        host_environments={host: added for host, added in hosts.items() if any(added)},
        sandbox=pool.sandbox,
        confinement=pool.confinement,
        access=caller.access,
        repeat=repeat,
    )
