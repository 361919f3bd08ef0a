"""What a repo's Gates can read on this machine besides their tree, and whether that is still as it was.

The sandbox shows a Gate only the system, toolchains, dependencies, the scripts that it names and `[access]`, so that is
the list. Dependencies, scripts and `[access] read` count file by file. Toolchains count by their programs and
libraries, and the system by those and by its package manager's records.
"""

import glob
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import anyio

from bondsmith.base.environment import child_environment
from bondsmith.base.event_loop import in_thread
from bondsmith.base.files import small_text
from bondsmith.facts.scope import digest_of
from bondsmith.gates.environment import expand, inherited
from bondsmith.gates.fingerprint import Fingerprint
from bondsmith.gates.setup import SHELL, GateCaller
from bondsmith.gates.user_deps import venvs
from bondsmith.gates.user_deps.links import UserDeps
from bondsmith.hosts.runtime.sandbox.paths import expanded, within
from bondsmith.hosts.runtime.sandbox.registries import Registries
from bondsmith.hosts.runtime.sandbox.toolchains import SYSTEM, Toolchains

MAX_KEPT = 256
REST = 20  # within one command, a fingerprint serves for this many times as long as it took
_PACKAGE_RECORDS = (
    *("/var/lib/dpkg/status", "/lib/apk/db/installed", "/var/lib/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages"),
    *("/usr/lib/sysimage/rpm/rpmdb.sqlite", "/etc/ld.so.cache", "/System/Library/CoreServices/SystemVersion.plist"),
)
_PACKAGE_FOLDERS = (
    "/var/lib/pacman/local",
    "/run/current-system",
    "/snap/bin",
    "/opt",
    "/Library/Apple/System/Library/Receipts",
)
_BESIDE_PACKAGES = ("/usr/local", "/opt", "/home/linuxbrew/.linuxbrew")  # no record tells of what is installed there
_RESTLESS = ("/etc/resolv.conf", "/etc/mtab", "/etc/adjtime", "/etc/cups")
_PYTHON_PACKAGES = ("python*/site-packages", "python*/dist-packages")
_OTHER_PACKAGES = ("node_modules", "node_modules/*", "node_modules/@*/*", "ruby/gems/*/specifications")


@dataclass(frozen=True)
class Inputs:
    installed: str = ""  # a digest of the dependencies, the toolchains, the named scripts and `[access] read`
    readable: str = ""  # and also of /etc and of what lies beside those scripts; empty if there was too much
    history: str = ""  # a digest of as much of its `.git` as one run has read


def joined(parts: Sequence[Inputs]) -> Inputs:
    """Returns the inputs of a Gate that also has those of its libraries' set-ups."""
    if len(parts) == 1:
        return parts[0]
    readable = [each.readable for each in parts]
    return Inputs(digest_of([each.installed for each in parts]), digest_of(readable) if all(readable) else "")


class _Reading(NamedTuple):
    inputs: Inputs
    command: str
    began: float
    good_until: float

    def serves(self, caller: GateCaller) -> bool:
        return caller.began <= (self.good_until if self.command == caller.command.id else self.began)


class _Latest:
    def __init__(self) -> None:
        self.lock, self.reading = anyio.Lock(), _Reading(Inputs(), "", -1, -1)


@dataclass
class _Shown:
    """What the sandbox shows a repo's Gates, by the way in which it counts."""

    whole: set[str]
    libraries: set[str] = field(default_factory=set)  # folders to import from
    toolchains: set[str] = field(default_factory=set)
    beside_scripts: set[str] = field(default_factory=set)
    settings: list[str] = field(default_factory=list)  # those of the package managers
    skipped: set[str] = field(default_factory=set)  # real paths among all those that do not count

    @property
    def key(self) -> str:
        return digest_of([sorted(each) if isinstance(each, set) else each for each in vars(self).values()])


class InputWatch:
    """Takes the fingerprint once for all the runs of a gathering, and of others that were waiting for it.

    Repos whose Gates are shown the same files share it.
    """

    def __init__(self, home: Path) -> None:
        self._home = home
        self._latest: dict[str, _Latest] = {}

    async def current(self, caller: GateCaller, deps: UserDeps) -> Inputs:
        key = digest_of([str(caller.store.folder), repr((caller.config, caller.access, deps)), dict(caller.env)])
        async with (own := self._latest_of(key)).lock:
            if not own.reading.serves(caller):
                began = time.monotonic()
                shared = await self._reading(await in_thread(_shown, caller, deps, self._home), caller)
                own.reading = shared._replace(began=min(began, shared.began))
            return own.reading.inputs

    async def _reading(self, shown: _Shown, caller: GateCaller) -> _Reading:
        async with (latest := self._latest_of(shown.key)).lock:
            if not latest.reading.serves(caller):
                began = time.monotonic()
                inputs = await in_thread(_read, shown)
                latest.reading = _Reading(inputs, caller.command.id, began, began + (time.monotonic() - began) * REST)
            return latest.reading

    def _latest_of(self, key: str) -> _Latest:
        latest = self._latest[key] = self._latest.pop(key, _Latest())
        if len(self._latest) > MAX_KEPT:
            del self._latest[next(iter(self._latest))]
        return latest


def _read(shown: _Shown) -> Inputs:
    fingerprint = Fingerprint(shown.skipped)
    fingerprint.add_text(repr(shown.settings))
    fingerprint.add_all((*shown.whole, *_PACKAGE_RECORDS))
    for library in sorted(shown.libraries):
        fingerprint.add_library(library)
    for folder in _PACKAGE_FOLDERS:
        fingerprint.add_listing(folder)
    prefixes = ["/usr/lib", *(each for root in sorted(shown.toolchains) for each in fingerprint.add_toolchain(root))]
    _add_packages(fingerprint, prefixes, python_is_apart=any(map(_is_isolated_venv, shown.whole)))
    installed = fingerprint.digest()
    fingerprint.add_all(("/etc", *shown.beside_scripts))
    return Inputs(installed, fingerprint.digest() if fingerprint.is_complete else "")


def _shown(caller: GateCaller, deps: UserDeps, home: Path) -> _Shown:
    def outside_the_tree(paths: Iterable[str]) -> set[str]:
        return {each for each in set(paths) if not _is_users_code(each, deps)}

    users_home = caller.env.get("HOME") or str(Path.home())
    ours = [os.path.realpath(each) for each in (home, os.environ.get("BONDSMITH_CACHES") or home)]
    shown = _Shown({str(deps.sources[0] / path) for path in deps.paths})
    shown.whole.update(expanded(each, users_home) for each in caller.access.read)
    for env, commands in _commands(caller):
        tools, registries = Toolchains(env, users_home, ours), Registries(env, users_home)
        for folder in deps.folders:
            tools.add_dependency(folder)
        named = tools.named([(*SHELL, each) for each in commands])
        on_path = set(env.get("PATH", os.defpath).split(os.pathsep))
        scripts = [each for each in named if each not in on_path and not _is_in_system_package(each)]
        shown.whole.update(each for each in scripts if os.path.isfile(each) and os.path.dirname(each) not in on_path)
        shown.whole.update(each for each in outside_the_tree(tools.dependencies) if os.path.basename(each) != "shims")
        shown.libraries |= outside_the_tree(tools.libraries)
        shown.beside_scripts |= outside_the_tree(scripts)
        found = (each for each in tools.read if each in on_path or not _is_in_system_package(each))
        shown.toolchains |= outside_the_tree(found) - set(named).difference(on_path)
        shown.whole.update(filter(os.path.isfile, registries.files))
        shown.settings.append(repr(registries.settings))
    shown.toolchains -= shown.libraries
    roots = {*shown.whole, *shown.libraries, *shown.toolchains, *shown.beside_scripts, *SYSTEM}
    real_roots = [*map(os.path.realpath, roots)]
    checkouts = (each for each in map(str, deps.sources) if any(within(each, root) for root in real_roots))
    written = (os.path.realpath(expanded(each, users_home)) for each in caller.access.write)
    shown.skipped = {*ours, *written, *checkouts, *_RESTLESS}
    return shown


def _commands(caller: GateCaller) -> Iterator[tuple[Mapping[str, str], list[str]]]:
    """Yields each environment that the repo's Gates and its set-up have, with the commands that run in it."""
    available, setup = child_environment(caller.env, tokens=caller.tokens), caller.config.setup
    tables = [(gate.env, (gate.before, gate.run, gate.after)) for gate in caller.config.gates.values()]
    by_env: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for own, commands in (*tables, (setup.env, (setup.run,))):
        by_env.setdefault(tuple(expand(own, available).items()), []).extend(filter(None, commands))
    return (({**inherited(available, caller.access), **dict(own)}, commands) for own, commands in by_env.items())


def _add_packages(fingerprint: Fingerprint, prefixes: list[str], *, python_is_apart: bool) -> None:
    """Adds what was installed into toolchains. A Python's packages count file by file, unless a venv hides them."""

    def found(patterns: tuple[str, ...]) -> list[str]:
        return sorted(path for top in prefixes for each in patterns for path in glob.glob(f"{glob.escape(top)}/{each}"))

    if not python_is_apart:
        fingerprint.add_all(found(_PYTHON_PACKAGES))
    for folder in found((*_OTHER_PACKAGES, *(_PYTHON_PACKAGES if python_is_apart else ()))):
        fingerprint.add_listing(folder)


def _is_isolated_venv(path: str) -> bool:
    settings = small_text(Path(path, "pyvenv.cfg")) if venvs.is_venv(Path(path)) else ""
    return bool(settings) and not re.search(r"(?i)include-system-site-packages\s*=\s*true", settings)


def _is_users_code(path: str, deps: UserDeps) -> bool:
    """Whether it is in the user's checkout, and the tree has its own in its place."""
    real = os.path.realpath(path)
    if not any(within(real, str(source)) for source in deps.sources):
        return False
    apart = (str(deps.sources[0] / each) for each in (*deps.ignored, *deps.paths))
    is_installed = path in deps.folders or venvs.is_venv(Path(path))
    return not is_installed and not any(within(real, each) for each in apart)


def _is_in_system_package(path: str) -> bool:
    real = os.path.realpath(path)
    return any(within(real, each) for each in SYSTEM) and not any(within(real, each) for each in _BESIDE_PACKAGES)
