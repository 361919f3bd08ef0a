"""What every kind of host provides, and the values that go in and out."""

from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, Literal, ParamSpec, Protocol, TypeVar

from bondsmith.base.errors import BondsmithError, EnvironmentFailed
from bondsmith.base.refusals import Refusal
from bondsmith.config.access import Access, Policy
from bondsmith.hosts.runtime.harness_files import Replacement
from bondsmith.hosts.runtime.lease import Lease

T = TypeVar("T")
P = ParamSpec("P")

Sink = Callable[[bytes], None]
OnWait = Callable[[str], None]  # told what is waited for, and then "" when the wait is over
OnRefusal = Callable[[Refusal], None]
SlotKind = Literal["gate", "worker"]


class HostLost(EnvironmentFailed):
    """The host or the link to it is gone. That is no verdict on the work, which can run again elsewhere."""


@dataclass(frozen=True)
class Borrowed:
    """What a process's trees bring to its sandbox."""

    dependencies: tuple[str, ...] = ()  # the user's, to which the trees link
    checkouts: tuple[str, ...] = ()  # the user's, which stay hidden
    kept: str = ""  # one of its own folders, for what it installs outside the tree
    variables: tuple[tuple[str, str], ...] = ()  # that lead to its libraries, where its host's own are all it inherits

    def __add__(self, other: "Borrowed") -> "Borrowed":
        dependencies, checkouts = self.dependencies + other.dependencies, self.checkouts + other.checkouts
        return Borrowed(dependencies, checkouts, self.kept or other.kept, self.variables + other.variables)


@dataclass(frozen=True)
class Process:
    argv: tuple[str, ...]
    cwd: str
    env: Mapping[str, str] = field(default_factory=dict)  # set on any host
    inherited: Mapping[str, str] = field(default_factory=dict)  # the rest: what it may have of `Slot.inherited`
    stdin: bytes = b""
    script: str = field(default="", repr=False)  # for the host's Python to run in its place, with `argv` as arguments
    timeout: float | None = None
    limit: float | None = None  # a shorter one, for `argv` alone
    silence: float | None = None
    own: tuple[str, ...] = ()  # the folders of the home that it may write
    readable: tuple[str, ...] = ()  # and those that it may only read
    replaced: Mapping[str, Replacement] = field(default_factory=dict)  # by clone: what `run` puts there meanwhile
    caches: tuple[str, ...] = ()  # as in .gitignore. If given, other ignored files that it writes come back from a host
    borrowed: Borrowed = Borrowed()
    access: Access = field(default_factory=Access)  # what it may do besides
    harness: Mapping[str, Any] | None = field(default=None, repr=False)  # the folder that its harness is given
    kind: SlotKind = "worker"  # whose caches it gets
    fills_caches: bool = True  # or else what it adds to them is thrown away, where the sandbox can
    private_home: str = ""  # where to make its HOME, for tools whose caches depend on that path
    sandbox: str | None = None  # as in the home's settings; None leaves it to the pool
    before: tuple[str, ...] = ()  # must succeed first; what it starts lives until `after` has run
    after: tuple[str, ...] = ()  # runs however the others ended, even when the supervisor was killed


@dataclass(frozen=True)
class Ending:
    how: Literal["exited", "signalled", "timeout", "silent", "no_program"]
    code: int | None  # the exit code, or the signal's number
    seconds: float
    of_before: bool = False  # `before` ended this way, so the process itself never started
    waited: float = 0  # how much of that time it spent waiting for a processor; only a Gate's is measured
    used_network: bool = False  # whether a Gate did, or may have, where the network is open

    @property
    def succeeded(self) -> bool:
        return (self.how, self.code) == ("exited", 0)


@dataclass(frozen=True)
class Offer:
    """What a host that answers can do."""

    platform: str
    slots: Mapping[SlotKind, int]


class Slot(Protocol):
    """One place to run a Worker or a Gate. Any method may raise `HostLost`."""

    host: str
    local: bool
    number: int  # no other slot of this kind on its machine has it now

    def inherited(self, here: Mapping[str, str]) -> Mapping[str, str]:
        """Returns what a process in this slot inherits, given what it would on this machine."""

    async def policy(self, process: Process) -> Policy:
        """Returns how a process is confined here. Raises EnvironmentFailed if it must be, and cannot."""

    async def run(self, process: Process, stdout: Sink, stderr: Sink, refused: OnRefusal = ...) -> Ending:
        """Runs a process whose paths are this machine's. Its folders are copied to the host, and its own back."""

    async def execute(self, process: Process, stdout: Sink, stderr: Sink, refused: OnRefusal = ...) -> Ending:
        """Runs a process whose paths and whole environment are already the host's."""

    async def call(self, function: Callable[Concatenate[Lease, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Calls a function of `hosts.runtime` on the host."""

    async def send_objects(self, store: Path, wanted: list[str]) -> str:
        """Makes sure that the host has these trees or commits of a git store, and returns its own store's path.

        The first is the one to check out, whose LFS content goes too.
        """

    async def send(self, folder: Path, paths: tuple[str, ...], target: str) -> None:
        """Copies files and folders from a folder here into one on the host."""

    async def read(self, path: str, limit: int) -> bytes | None:
        """Reads up to `limit` bytes of a file on the host. Returns None unless it is a regular file."""

    def path_of(self, folder: Path) -> str:
        """Returns where `run` puts a folder of the home on the host."""


class Host(Protocol):
    async def watch(self, report: Callable[[Offer | BondsmithError], None]) -> None:
        """Reports what the host offers or why it does not answer, whenever that changes. Slots open only meanwhile."""

    def open(self, kind: SlotKind, on_wait: OnWait) -> AbstractAsyncContextManager[Slot]:
        """Opens a slot. The pool asks for no more of them than were offered."""

    async def free_finished_runs(self) -> None:
        """Removes its copies for the runs of replays that are over."""


@dataclass
class PoolOptions:
    """What a pool shares with its hosts, and keeps up to date as the settings change."""

    home: Path
    pool_id: str
    sandbox: str = "auto"
    in_features: bool = True  # nobody watches, so the network is isolated and a sandbox is required
