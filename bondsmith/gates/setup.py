"""Gives a Gate's checkout or a Worker's clone what it needs besides the tree, and starts commands in it."""

import hashlib
import os
import posixpath
import re
import secrets
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from bondsmith.base.environment import child_environment
from bondsmith.base.errors import BadInput, BondsmithError, Exit
from bondsmith.base.event_loop import in_thread
from bondsmith.base.refusals import sentence
from bondsmith.config.access import Access
from bondsmith.config.repo import RepoConfig, Setup
from bondsmith.config.settings import Settings
from bondsmith.facts.scope import digest_of
from bondsmith.gates.beside import Beside
from bondsmith.gates.by_hand import program_folders
from bondsmith.gates.copied import copied_paths, copied_secrets
from bondsmith.gates.environment import expand, inherited
from bondsmith.gates.output import Output
from bondsmith.gates.used import Neighbours
from bondsmith.gates.user_deps.extensions import Extensions, find_extensions
from bondsmith.gates.user_deps.links import BUILT, UserDeps, find_user_deps, untracked_status
from bondsmith.git.history import History, history_of
from bondsmith.git.store import Store
from bondsmith.git.trees import FOLDER
from bondsmith.hosts.port import Borrowed, Ending, OnWait, Process, Slot
from bondsmith.hosts.runtime import clone_setup
from bondsmith.runners.registry import package_files

SHELL = ("/bin/sh", "-c")
KEY_LENGTH = 32  # too long for anyone to make two trees share one
MAX_COPIED_FILES = 500_000
MAX_HASHED_BYTES = 2**20
TAIL_BYTES = 2000
LEFT_OUT = "left-out"  # in a tree's `kept` folder
ENCRYPTED = b"\0GITCRYPT\0"


class SetupFailed(BondsmithError):
    """The repo's `[setup]` failed in a Worker's clone."""

    exit_code = Exit.HELD


@dataclass(frozen=True)
class Command:
    """One command of the user's, with all the work that it starts."""

    fresh: bool = False  # it uses no result and no set-up of an earlier one
    id: str = field(default_factory=lambda: secrets.token_hex(8))


@dataclass(frozen=True)
class GateCaller:
    """Who asks for Gates or a set-up, and on which repo."""

    store: Store
    config: RepoConfig
    settings: Settings
    env: Mapping[str, str]  # of the user's command, with its secrets
    on_wait: OnWait
    rerun: str = ""  # a failed result is used again only under the same id
    feature: str = ""
    task: str = ""
    base: str = ""  # the commit that the work began from, and so holds nothing unproven
    fork: str = ""  # the commit of the base branch that it builds on
    head: str = ""  # the commit that is being judged
    earlier: tuple[str, ...] = ()  # the others of the change on which a Gate may be run
    base_branch: str = ""
    neighbours: Neighbours = field(default_factory=Neighbours)  # the other repos, of which it may use some
    command: Command = field(default_factory=Command)
    began: float = field(default_factory=time.monotonic)  # what changed before this moment must be noticed

    @property
    def access(self) -> Access:
        return self.settings.access + self.config.access

    @property
    def tokens(self) -> Collection[str]:
        return self.settings.forge_token_variables

    def history(self, tree: str) -> History:
        """Returns what a Gate on this tree finds in its `.git`. It blocks."""
        commits = [each for each in (self.head, self.base, self.fork, *self.earlier) if each]
        return history_of(self.store.objects, tree, commits, self.fork or self.base, self.base_branch)

    async def untracked(self) -> list[str]:
        return await untracked_status(self.store.origin, self.env, self.rerun)

    def available(self, slot: Slot, env: Mapping[str, str]) -> dict[str, str]:
        """Returns the variables that a command in the slot could get: no forge token, the user's or the host's."""
        return child_environment(slot.inherited(child_environment(env, tokens=self.tokens)), tokens=self.tokens)


@dataclass(frozen=True)
class TreeSetup:
    """All that a tree is given besides its own files."""

    table: Setup
    source: Path | None  # the user's checkout
    copied: tuple[str, ...]
    decrypted: tuple[str, ...]  # those of `copy` that git-crypt keeps, which only Gates get
    user_deps: UserDeps
    extensions: Extensions
    inputs: str  # a digest of what the set-up reads
    secrets: frozenset[str] = field(repr=False)  # those in the copied files

    def stamp(self, local: bool) -> str:
        """Returns a digest that changes when the set-up must be run again. Only this machine has `user_deps`."""
        borrowed = (self.user_deps.signature, self.extensions.signature) if local else ""
        return digest_of([self.inputs, borrowed], KEY_LENGTH)

    def runs_commands(self, local: bool) -> bool:
        return bool(self.table.run or self.extensions.script(local=local, lenient=False))

    @property
    def is_costly(self) -> bool:
        return bool(self.table.run or self.extensions.sources or self.copied != self.copied_files)

    @property
    def copied_files(self) -> tuple[str, ...]:
        """Those of `copied` that are cheap enough to copy before each run, in case the last one changed them."""
        return tuple(path for path in self.copied if self.source and (self.source / path).is_file())


def tree_setup(caller: GateCaller, commit: str, untracked: list[str]) -> TreeSetup:
    store, table = caller.store, caller.config.setup
    source, tree = store.origin.working_tree, store.tree(commit)
    found = copied_paths(source, table.copied)
    copied = tuple(path for path in found if store.read(tree, path) is None)  # the tree's own files always win
    decrypted = tuple(path for path in found if (store.read(tree, path) or b"").startswith(ENCRYPTED))
    contents = [list(_contents(source / path)) for path in (*copied, *decrypted)] if source else []
    user_deps = find_user_deps(source, untracked, caller.config, caller.env)
    change = (store.with_submodules(each) for each in (caller.base, caller.head) if each)
    extensions = find_extensions(
        store, caller.config, user_deps, store.with_submodules(tree), change, caller.command.id
    )
    read = [watched(store, table, tree), copied, contents, extensions.sources, repr(extensions.builds)]
    inputs = digest_of([table.run, table.env, table.keep, *read], KEY_LENGTH)
    return TreeSetup(
        table, source, copied, decrypted, user_deps, extensions, inputs, copied_secrets(source, (*copied, *decrypted))
    )


@dataclass(frozen=True)
class WorkingTree:
    """A tree's files in a slot: a Gate's checkout, or a Worker's clone."""

    slot: Slot
    setup: TreeSetup
    root: Path
    kept: Path  # a folder for its stand-ins of the user's dependencies
    own: tuple[str, ...]  # the folders that a command in it may write
    store: str
    available: Mapping[str, str]  # the variables that a command may inherit, or name in its `env`
    provided: Mapping[str, str]  # and those that Bondsmith sets, besides the slot and the root
    access: Access
    is_clone: bool = False  # an extension that fails to build then stops nothing: the Worker may be there to mend it
    beside: Beside = field(default_factory=Beside)

    @property
    def borrowed(self) -> Borrowed:
        deps = self.setup.user_deps if self.slot.local else UserDeps()
        return Borrowed(deps.folders, tuple(map(str, deps.sources)), str(self.kept)) + self.beside.borrowed

    async def set_up(self, target: str, run: Callable[[Process], Awaitable[Ending]], *, fresh: bool) -> Ending | None:
        """Copies files to `target`, which is the root on the slot's host, and if `fresh` runs `[setup]` and builds.

        Returns how that ended, if it failed.
        """
        setup, table = self.setup, self.setup.table
        if setup.source and (copied := setup.copied if fresh else setup.copied_files):
            await self.slot.send(setup.source, copied, target)
        if self.slot.local:
            await in_thread(setup.user_deps.link, self.root, self.kept, abandon=False)
        if not fresh:
            if self.is_clone:
                await self.beside.restore(self.slot, self.root, target)
            return None
        if self.slot.local and setup.source and setup.extensions.borrowed:
            await self.slot.send(setup.source, setup.extensions.borrowed, target)
        build = setup.extensions.script(local=self.slot.local, lenient=self.is_clone)
        places = {"BONDSMITH_BUILT": str(self.kept / BUILT), "BONDSMITH_LEFT_OUT": str(self.kept / LEFT_OUT)}
        own = (*self.own, *(str(self.root.with_name(each)) for each in self.beside.libraries))

        async def failure_of(script: str | None, more: Mapping[str, str]) -> Ending | None:
            if not script:
                return None
            process = self.process(script, ".", table.env, table.timeout)
            ending = await run(replace(process, env={**process.env, **more}, own=own))
            return None if ending.succeeded else ending

        async with self.beside.installing(self.slot, self.root, target, is_clone=self.is_clone):
            failure = await failure_of(table.run, {})
        return failure or await failure_of(build, places) or await failure_of(self.beside.build, {})

    async def left_out(self) -> tuple[str, ...]:
        """Names the extensions that could not be built, and that the tree goes without."""
        may_lack = any(not build.is_required for build in self.setup.extensions.builds)
        names = await self.slot.read(str(self.kept / LEFT_OUT), TAIL_BYTES) if may_lack else None
        return tuple((names or b"").decode(errors="replace").splitlines())

    def redirected(self, env: Mapping[str, str]) -> Mapping[str, str]:
        """Returns the environment with its search paths leading into this tree, and not the user's checkout."""
        return self.setup.user_deps.environment(env, self.root, self.kept) if self.slot.local else env

    def process(self, script: str, cwd: str, own: Mapping[str, str], timeout: float) -> Process:
        provided = {**self.provided, "BONDSMITH_CHECKOUT": str(self.root), "BONDSMITH_SLOT": str(self.slot.number)}
        given = self.redirected(inherited(self.available, self.access))
        env = provided | expand(own, {**self.available, **given, **provided})
        return Process(
            argv=(*SHELL, script),
            cwd=str(self.root / cwd),
            env=env | self.beside.variables(self.root.parent, {**given, **env}),
            inherited=given,
            timeout=timeout,
            own=self.own,
            readable=(*filter(None, [self.store]), *self.beside.readable(self.root.parent)),
            borrowed=self.borrowed,
            access=self.access,
        )


async def set_up_clone(
    caller: GateCaller, clone: Path, commit: str, slot: Slot, env: Mapping[str, str], beside: Beside
) -> tuple[Mapping[str, str], Borrowed]:
    """Sets up a Worker's clone on the Worker's host.

    Returns `env`, changed so that the clone runs its own code with the Gates' programs, and what the clone borrows.
    """
    setup = await in_thread(tree_setup, caller, commit, await caller.untracked())
    # In the clone, so that the Worker's sandbox shows it. A set-up may install there, and `.git` would not last.
    kept = clone / (".bondsmith-kept" if setup.runs_commands(slot.local) else ".git/bondsmith")
    available = caller.available(slot, env)
    store = str(caller.store.git)
    tree = WorkingTree(slot, setup, clone, kept, (str(clone),), store, available, {}, caller.access, True, beside)

    async def run(process: Process) -> Ending:
        log = clone.with_name(f".{clone.name}.set-up.log")
        with Output(log, caller.env, available, process.env, secrets=setup.secrets) as output:
            ending = await slot.run(process, output.write, output.write, lambda each: output.say(sentence(each)))
        if not ending.succeeded:
            what = f"the set-up {describe(ending, setup.table.timeout)}\n{output.tail(TAIL_BYTES)}".rstrip()
            raise SetupFailed(what, where=clone, fix=f"read {log}, and fix [setup] in the repo's config")
        return ending

    target, stamp = slot.path_of(clone), setup.stamp(slot.local) + beside.stamp
    is_costly = setup.is_costly or bool(beside.build)
    before = await slot.call(clone_setup.entries_unless_set_up, target, stamp) if is_costly else []
    await tree.set_up(target, run, fresh=before is not None)
    if before is not None and is_costly:
        await slot.call(clone_setup.note_set_up, target, stamp, before, setup.table.keep)
    env, config = tree.redirected(env), caller.config
    ahead = [str(clone / each) for name in config.gates for each in program_folders(config, name, setup.source)]
    if ahead and slot.local:
        env = {**env, "PATH": os.pathsep.join(dict.fromkeys((*ahead, *env.get("PATH", os.defpath).split(os.pathsep))))}
    return env, tree.borrowed


def describe(ending: Ending, limit: float) -> str:
    match ending.how:
        case "exited":
            return f"exited with {ending.code}"
        case "timeout" | "silent":
            return f"was ended at its time limit of {limit:g} s"
        case "signalled":
            return f"was ended by signal {ending.code}" if ending.code else "was killed"
        case "no_program":
            return "could not be started"


def _contents(path: Path) -> Iterator[object]:
    """Yields enough to tell that a file or folder changed. A folder may be large, so its files are not read."""
    if path.is_file() and path.stat().st_size <= MAX_HASHED_BYTES:
        yield hashlib.sha256(path.read_bytes()).hexdigest()
        return
    files = [path] if path.is_file() else (Path(top, name) for top, _, names in os.walk(path) for name in names)
    for count, file in enumerate(files):
        if count == MAX_COPIED_FILES:
            what = f"{path} has more than the limit of {MAX_COPIED_FILES} files"
            raise BadInput(what, where="setup.copy", fix="make it with setup.run instead")
        found = file.lstat()
        yield found.st_size, found.st_mtime_ns


def watched(store: Store, table: Setup, tree: str) -> list[object]:
    """Lists what the set-up reads of a tree: `when_changed`, the files that its command names, and package files."""
    globs = [pattern for pattern in table.when_changed if set(pattern) & set("*?[")]
    entries = (store.entry(tree, path) for path in table.when_changed if path != ".")
    found: list[object] = [tree if "." in table.when_changed else "", *(entry and entry.oid for entry in entries)]
    for path, entry in store.files(tree).items() if globs else ():
        if any(fnmatchcase(path, glob) or fnmatchcase(path, glob.replace("**/", "")) for glob in globs):
            found.append((path, entry.oid))
    if not table.run:
        return found
    words = [posixpath.normpath(word) for word in re.findall(r"[\w./@+-]+", table.run)]
    named = [word for word in words if word != "." and not word.startswith(("/", ".."))]
    folders = {".", *named, *map(posixpath.dirname, table.when_changed)}
    return [*found, *_files_among(store, tree, named), *package_files_in(store, tree, folders)]


def package_files_in(store: Store, tree: str, folders: Collection[str]) -> list[tuple[str, str]]:
    """Lists the manifests and lock files in some folders of a tree, each with its object."""
    paths = {posixpath.normpath(posixpath.join(folder, name)) for folder in folders for name in package_files()}
    return _files_among(store, tree, sorted(paths))


def _files_among(store: Store, tree: str, paths: Iterable[str]) -> list[tuple[str, str]]:
    entries = ((path, store.entry(tree, path)) for path in paths)
    return [(path, entry.oid) for path, entry in entries if entry and entry.mode != FOLDER]
