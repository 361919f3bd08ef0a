"""Decides how a tree gets its compiled extensions: copied from the user's checkout, or built from its own source.

The user's serve only if their checkout has exactly the tree's sources, and none has changed since they were built.
"""

import os
import posixpath
import re
import shlex
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from bondsmith.base.environment import child_environment
from bondsmith.base.files import small_text, stamp
from bondsmith.config.repo import RepoConfig
from bondsmith.facts.results import within
from bondsmith.gates.user_deps.links import COMPILED, UserDeps
from bondsmith.gates.user_deps.native import Native, NativeProject, build_settings, is_named, is_source, native_of
from bondsmith.git.own_files import holds_blob
from bondsmith.git.plumbing import ALWAYS, GIT
from bondsmith.git.store import Store
from bondsmith.runners.registry import runner_of
from bondsmith.runners.tree import join

_BUILDS_PYTHON = re.compile(r"\b(build_ext|maturin|tox|nox|pip3? install\b[^;&|]* ['\"]?\.)")
_MAY_COMPILE = re.compile(r"\b(c?make|meson|ninja|g?cc|clang|zig)\b|\b[gc]\+\+")
_STARTS = {".py": re.compile(r"\b(python[\d.]*|pytest|uv|poetry)\b"), ".js": re.compile(r"\b(node|p?npm|npx|yarn)\b")}
_PYTHON = """\
python=$(command -v python || command -v python3)
for each in "$BONDSMITH_CHECKOUT"/venv "$BONDSMITH_CHECKOUT"/.venv venv .venv; do
  if [ -x "$each/bin/python" ]; then python=$each/bin/python; fi
done
"$python" -c"""
# Node's own headers save a download, which the sandbox would refuse.
_GYP = """\
headers=$(node -p 'path.resolve(process.execPath, "../..")')
if [ -d "$headers/include/node" ]; then export npm_config_nodedir="${npm_config_nodedir:-$headers}"; fi
npm exec --no -c 'node-gyp rebuild'"""
_ADVICE = "Mend the build, or give the command for it as `run` under [setup] in .bondsmith/config.toml"


@dataclass(frozen=True)
class Build:
    what: str
    folder: str
    command: str
    is_required: bool  # if not, the user does without it too, and the change does not touch its sources
    can_be_borrowed: bool = True  # the user has built it

    def script(self, *, lenient: bool) -> str:
        if self.is_required and not lenient:
            otherwise = f"echo {shlex.quote(f'[bondsmith] {self.what} could not be built. {_ADVICE}')}; exit 1"
        else:
            otherwise = f"echo {shlex.quote(f'[bondsmith] {self.what} could not be built, and is left out')}"
            otherwise += "" if lenient else f'; echo {shlex.quote(self.what)} >>"$BONDSMITH_LEFT_OUT"'
        return f"(cd ./{shlex.quote(self.folder)} || exit\n{self.command}\n) || {{ {otherwise}; }}"


@dataclass(frozen=True)
class Extensions:
    builds: tuple[Build, ...] = ()
    borrowed: tuple[str, ...] = ()  # on this machine, these take the place of their builds
    signature: str = ""  # of those
    sources: str = ""  # a digest

    def script(self, *, local: bool, lenient: bool) -> str:
        builds = (each for each in self.builds if not (local and self.borrowed and each.can_be_borrowed))
        return "\n".join(each.script(lenient=lenient) for each in builds)


def compiled_sources(store: Store, config: RepoConfig, deps: UserDeps, tree: str) -> str:
    """Returns a digest of a tree's native sources, if the set-up may compile them."""
    native = native_of(store, tree)
    by_hand = native.has_code and (_in_place(deps) or _MAY_COMPILE.search(config.setup.run or ""))
    return native.digest() if by_hand or _tested(native, config) else ""


def _tested(native: Native, config: RepoConfig) -> list[NativeProject]:
    """Picks the projects in a language that a Gate runs. A library may also have bindings that none does."""

    def is_run(suffix: str) -> bool:
        by_runner = any((runner := runner_of(config, name)) and suffix in runner.suffixes for name in config.gates)
        return by_runner or any(_STARTS[suffix].search(gate.run) for gate in config.gates.values())

    return [each for each in native.projects if is_run(".py" if each.kind == "python" else ".js")]


def find_extensions(
    store: Store, config: RepoConfig, deps: UserDeps, tree: str, change: Iterable[str], command: str
) -> Extensions:
    """`change` is the trees before and after the change that is judged. `command` is the id of the user's."""
    if not (sources := compiled_sources(store, config, deps, tree)):
        return Extensions()
    native, has_set_up = native_of(store, tree), bool(config.setup.run)
    sides, tested = [native_of(store, each) for each in change], _tested(native, config)
    users = [*_in_place(deps), *_made_by_gyp(deps, native)] if native.has_code else []
    users = [path for path in users if not store.entry(tree, path) and not _is_compiled_python(path, store, tree)]
    named = [path for path in users if is_named(store, tree, path)]
    commands = " ".join(f"{gate.before} {gate.run}" for gate in config.gates.values())
    builds = []
    for project in native.projects:
        own = [posixpath.relpath(path, project.folder) for path in named if within(path, project.folder)]
        is_changed = len({each.digest(project.folder) for each in sides}) > 1
        is_wanted = project in tested or any(path.endswith(".node") != (project.kind == "python") for path in own)
        how = _command(project, own, native, after_set_up=has_set_up, is_changed=is_changed)
        if how and is_wanted and not (project.kind == "python" and _BUILDS_PYTHON.search(commands)):
            what = "the compiled extension" + ("" if project.folder == "." else f" in {project.folder}")
            is_required = native.has_code and (is_changed or bool(own))
            # The user's build of changed sources may have gone on without a module that the change breaks.
            builds.append(Build(what, project.folder, how, is_required, bool(own) and not is_changed))
    compiles = any((runner := runner_of(config, name)) and runner.compiles for name in config.gates)
    if not (has_set_up or compiles or _BUILDS_PYTHON.search(commands) or _MAY_COMPILE.search(commands)):
        others = (path for path in named if not any(within(path, each.folder) for each in native.projects))
        builds += [Build(path, ".", f"make {shlex.quote(path)} && [ -f {shlex.quote(path)} ]", True) for path in others]
    if has_set_up or not users or not _are_built_from(native, users, deps, command):
        return Extensions(tuple(builds), sources=sources)
    return Extensions(tuple(builds), tuple(users), repr([stamp(deps.sources[0] / path) for path in users]), sources)


def _command(project: NativeProject, users: list[str], native: Native, *, after_set_up: bool, is_changed: bool) -> str:
    if project.kind == "python":
        if not native.has_code and not after_set_up:
            return ""
        # A set-up goes on in silence when an optional extension fails to compile, so changed sources are built again.
        when = "never" if not native.has_code else "if-missing" if after_set_up and not is_changed else "always"
        modules = [path for path in users if re.search(r"\.(cpython|abi3|pypy)[^/]*$", path)]
        return f"{_PYTHON} {shlex.join([_builder(), when, *modules])}"
    if project.kind == "gyp":
        return f"ls build/Release/*.node >/dev/null 2>&1 && exit\n{_GYP}" if after_set_up else _GYP
    return "npm run build"


@cache
def _builder() -> str:
    return Path(__file__).with_name("build_in_place.py").read_text(encoding="utf-8")


def _in_place(deps: UserDeps) -> list[str]:
    return [path for path in deps.ignored if COMPILED.search(path) and (deps.sources[0] / path).is_file()]


def _made_by_gyp(deps: UserDeps, native: Native) -> Iterator[str]:
    for folder in (join(each.folder, "build/Release") for each in native.projects if each.kind == "gyp"):
        files = sorted((deps.sources[0] / folder).glob("*.node")) if deps.sources else []
        yield from (join(folder, file.name) for file in files if join(folder, file.name) not in deps.ignored)


def _is_compiled_python(path: str, store: Store, tree: str) -> bool:
    """Whether it was compiled from a Python file, which the tree can run as it is."""
    stem = join(posixpath.dirname(path), posixpath.basename(path).partition(".")[0])
    has_other_source = any(each.startswith(f"{stem}.") for each in native_of(store, tree).sources)
    return stem.endswith("__mypyc") or (bool(store.entry(tree, f"{stem}.py")) and not has_other_source)


def _are_built_from(native: Native, built: list[str], deps: UserDeps, command: str) -> bool:
    checkout = deps.sources[0]
    if _sources_in(checkout, command) != native.sources.keys():
        return False
    if any(
        build_settings(small_text(checkout / path).encode(errors="replace")) != settings
        for path, settings in native.settings.items()
    ):
        return False
    oldest = min((checkout / path).stat().st_mtime_ns for path in built)
    return all(
        _is_unchanged(checkout, path, oid, oldest, bool(native.projects)) for path, oid in native.sources.items()
    )


def _is_unchanged(checkout: Path, path: str, oid: str, since: int, can_build: bool) -> bool:
    """The time of a file's last change also moves when it is renamed or copied, which then only costs a build."""
    try:
        found = (checkout / path).lstat()
    except OSError:
        return False
    changed = found.st_ctime_ns if can_build else found.st_mtime_ns
    return changed <= since and _holds(checkout, path, oid, found.st_ctime_ns)


@lru_cache(2**14)
def _holds(checkout: Path, path: str, oid: str, version: int) -> bool:
    return holds_blob(checkout, path, oid)


@lru_cache(8)
def _sources_in(checkout: Path, command: str) -> frozenset[str]:
    """Lists the native sources in the user's checkout, but for ignored ones, once for each command of the user's."""
    names: set[str] = set()
    for options in (("--recurse-submodules",), ("--others", "--exclude-standard")):
        env = child_environment(os.environ, ALWAYS)
        listed = subprocess.run(
            [*GIT, "ls-files", "-z", *options], cwd=checkout, env=env, capture_output=True, input=b""
        )
        names.update(os.fsdecode(listed.stdout).split("\0"))
    return frozenset(filter(is_source, names))
