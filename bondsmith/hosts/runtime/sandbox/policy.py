"""The one policy: what a job may read, write and reach on this host. All else is denied.

It is worked out where the job runs, from that host's HOME, PATH and registries. A mechanism then enforces it.
"""

from __future__ import annotations

import functools
import glob
import os
import pwd
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from bondsmith.base.environment import child_environment, without_logins
from bondsmith.base.files import make_folder, stamp
from bondsmith.git.plumbing import config_text
from bondsmith.hosts.runtime.files import place_for
from bondsmith.hosts.runtime.lease import Lease

from . import python_installs, registries, replays
from .network import Network
from .paths import Paths, Use, expanded, within
from .toolchains import SYSTEM, Toolchains

# Hidden even where they lie beside a script or in a toolchain. Only `[access]` shows them.
PRIVATE_IN_HOME = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store", ".netrc", ".git-credentials"),
    *(".config/gh", ".config/gcloud", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials"),
)
_PRIVATE_IN_CHECKOUT = (".git", ".env", ".env.*", ".envrc", ".npmrc")
_ONLY_ROOT_READS = ("/etc/*shadow*", "/etc/ssh/ssh_host_*_key", "/etc/ssl/private")
# They lead into the user's HOME, or to a cache of the user's.
_PLACES = (
    *("XDG_DATA_HOME", "XDG_STATE_HOME", "GIT_CONFIG_GLOBAL", "PIP_CACHE_DIR", "UV_CACHE_DIR", "YARN_CACHE_FOLDER"),
    *("NPM_CONFIG_CACHE", "NPM_CONFIG_PREFIX", "npm_config_prefix", "GOTMPDIR", "TMP", "TEMP", *registries.MOVED_BY),
)
# They name settings that are read, or packages that are shown.
_FOLLOWED = {"GIT_CONFIG_GLOBAL", "GOPATH", *registries.MOVED_BY, *(store.variable for store in registries.STORES)}
_GIT_KEYS = r"^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol)|(protocol|filter\.lfs)\..*)$"
INSTALLED, OWN_CACHES = "installed", "caches"  # in a job's `kept` folder


class Policy:
    """`home` and `temp` are the job's own folders, as it sees them. `has_layers` says what the mechanism can do."""

    def __init__(self, lease: Lease, job: Mapping[str, Any], *, home: str, temp: str, has_layers: bool) -> None:
        self._job, self._has_layers = job, has_layers
        self.users_home, self.home = users_home(job), home
        self.paths, self.env = Paths(), dict(job["env"])
        self.links: dict[str, str] = {}  # to make in its HOME, each by its place there
        run = replays.stores_of_run(lease.home, job["readable"])  # a shared cache may hold a build of the solution
        self._caches = str((run / replays.CACHES if run else lease.caches) / f"{job['kind']}s")
        if job["kind"] == "gate" and job["kept"] and not has_layers:  # a shared cache would keep what any Gate wrote
            self._caches = os.path.join(job["kept"], OWN_CACHES)
            make_folder(Path(self._caches))  # in place of any link, whose target would become writable
        elif job["kind"] == "worker" and not job["fills_caches"] and not has_layers:  # no commit can have `.git`
            self._caches = str(place_for(Path(job["own"][0]), f".git/bondsmith/{OWN_CACHES}"))
        untrusted = [*map(os.path.realpath, (*lease.hidden, str(lease.caches), *job["own"]))]
        tools = Toolchains(job["env"], self.users_home, untrusted, self.paths.on_the_way)
        # A Gate's `env` may point a tool into its tree, where the files and links are the Worker's.
        env = {name: value for name, value in job["env"].items() if name not in _FOLLOWED or _is_users(value, tools)}
        found = registries.Registries(env, self.users_home)
        self.files = {**found.settings, ".gitconfig": _git_settings(env, self.users_home)}  # likewise
        access = job["access"]
        self.network = Network(job, [*registries.PUBLIC, *found.urls, *access["hosts"]], access["ports"])

        self._show_what_it_runs(tools, [*filter(tools.is_trusted, found.files)])
        self._set_places(temp)
        self._show_stores(env)
        self.paths.hide(filter(_is_socket, _sockets(job["env"])))
        for use in ("read", "write"):
            self.paths.show(use, (expanded(each, self.users_home) for each in access[use]))
        self.paths.show("write", [job["env"].get("SSH_AUTH_SOCK", "")])  # only the user can have passed it on
        if run:
            self._hide_later_work(job["later_work"], tools)
        self._protect_bondsmith(lease)
        self.paths.show("read", job["readable"])
        self.paths.show("write", job["own"])
        self._link_what_is_shown()

    def _show_what_it_runs(self, tools: Toolchains, registry_files: list[str]) -> None:
        job, paths, home = self._job, self.paths, self.users_home
        for folder in job["dependencies"]:
            tools.add_dependency(folder)
        harness = job.get("harness") or {"commands": (), "users": ""}
        hooks = (("sh", "-c", command) for command in harness["commands"])
        named = tools.named([job["before"], job["argv"], job["after"], *hooks])
        paths.show("read", (*SYSTEM, *tools.read, *registry_files, *tools.arguments(job["argv"])))
        paths.hide(job["checkouts"])
        paths.show("read", named)
        paths.show("layer", tools.dependencies)
        paths.hide(each for each in (home, _account_home()) if os.path.realpath(each) != "/")
        paths.hide([expanded(harness["users"], home)])  # it has transcripts, which may lie beside a hook's script
        paths.hide((os.path.join(home, each) for each in PRIVATE_IN_HOME), whole=True)
        for checkout in job["checkouts"]:
            found = (each for name in _PRIVATE_IN_CHECKOUT for each in glob.glob(f"{glob.escape(checkout)}/{name}"))
            paths.hide(each for each in found if not os.path.islink(each) and each not in job["dependencies"])
        if os.geteuid() == 0:
            paths.hide(each for pattern in _ONLY_ROOT_READS for each in glob.glob(pattern))
        self._scripts = [*filter(os.path.isfile, named)]
        paths.show("read", self._scripts)

    def _set_places(self, temp: str) -> None:
        """Points each tool at a place that it may write."""
        job, caches, installed = self._job, self._caches, os.path.join(self._job["kept"] or temp, INSTALLED)
        os.makedirs(caches, exist_ok=True)
        self._set(dict.fromkeys(_PLACES))
        self._set({"HOME": self.home, "TMPDIR": temp, "GOPATH": f"{self.home}/go", "UV_LINK_MODE": "copy"})
        self._set({"XDG_CACHE_HOME": caches, "GOCACHE": f"{caches}/go-build", "npm_config_cache": f"{caches}/npm"})
        self._set({"PYTHONUSERBASE": installed, "CARGO_INSTALL_ROOT": installed, "GOBIN": f"{installed}/bin"})
        if not os.path.isdir(job["env"].get("NVM_DIR") or f"{self.users_home}/.nvm"):
            self._set({"npm_config_prefix": installed})
        if python_installs.has_pyenv(job["env"], self.users_home):
            self._set({"PYENV_HOOK_PATH": f"{installed}/{python_installs.PYENV_HOOKS}"})
        self.env["PATH"] = os.pathsep.join([self.env.get("PATH", os.defpath), f"{installed}/bin"])

    def _show_stores(self, env: Mapping[str, str]) -> None:
        """Gives the job the packages that the user has downloaded, or else a cache to download them to."""
        for store in registries.STORES:
            root = store.users(env, self.users_home)
            for part in store.parts:
                users = os.path.normpath(os.path.join(root, part))
                place = os.path.normpath(os.path.join(store.root, part))
                if os.path.isdir(users) and (self._has_layers or not store.is_written):
                    self.paths.show("layer", [target := users])
                else:
                    with suppress(FileExistsError):
                        os.mkdir(target := f"{self._caches}/{place.strip('.').replace('/', '-')}")
                if part:
                    self.links[place] = target
                if store.variable:
                    self._set({store.variable: os.path.join(self.home, store.root) if part else target})
                if store.variable == "GOMODCACHE" and target != users and os.path.isdir(f"{users}/cache/download"):
                    self._serve_go_modules(f"{users}/cache/download")

    def _serve_go_modules(self, downloads: str) -> None:
        """Go can read a folder of downloads as a registry."""
        settings = dict(line.partition("=")[::2] for line in self.files.get(".config/go/env", "").splitlines())
        proxy = self.env.get("GOPROXY") or settings.get("GOPROXY") or "https://proxy.golang.org,direct"
        self.paths.show("read", [downloads])
        self._set({"GOPROXY": f"{Path(downloads).as_uri()},{proxy}"})

    def _hide_later_work(self, places: list[str], tools: Toolchains) -> None:
        """Hides them whatever was allowed, but for the dependencies in them and the scripts that the job is to run."""
        real = [*map(os.path.realpath, places)]

        def inside(paths: list[str]) -> list[str]:
            return [path for path in paths if any(within(os.path.realpath(path), each) for each in real)]

        self.paths.hide(places, whole=True)
        self.paths.show("layer", inside(tools.dependencies))
        self.paths.show("read", inside(self._scripts))

    def _protect_bondsmith(self, lease: Lease) -> None:
        """Hides its home and keeps its code from being written, whatever was allowed."""
        paths = self.paths
        paths.hide(lease.hidden, whole=True)
        paths.hide([str(lease.caches)], whole=True)
        paths.show("write" if self._job["fills_caches"] or not self._has_layers else "layer", [self._caches])
        monitor = (sys.base_prefix, sys.executable, str(Path(__file__).parents[1]))
        code = (sys.prefix, str(Path(__file__).parents[3]))
        for path in (*monitor, *code):
            use = paths.use_of(os.path.realpath(path))
            if use == "write" or (use == "hidden" and path in monitor):
                paths.show("read", [path])

    def _link_what_is_shown(self) -> None:
        """Makes its HOME lead to all that it may use of the user's."""
        real_home = os.path.realpath(self.users_home)
        shown = [path for path, use in self.paths.rules() if use != "hidden"]
        for path in sorted((*shown, *self.paths.links), reverse=True):
            if path != real_home and within(path, real_home):
                self.links.setdefault(os.path.relpath(path, real_home), path)
        if self.paths.uses.get(real_home, "hidden") != "hidden":  # the user has allowed all of it
            self.links, self.files = {}, {}
            self._set({"HOME": self.users_home})

    def _set(self, values: Mapping[str, str | None]) -> None:
        """Sets or removes variables, but for those that the user has chosen for the job."""
        for name, value in values.items():
            if name not in self._job["chosen"]:
                self.env.pop(name, None)
                self.env.update({} if value is None else {name: value})

    def rules(self) -> list[tuple[str, Use]]:
        """Lists the rules as the mechanism can keep them."""
        return [(path, "read" if use == "layer" and not self._has_layers else use) for path, use in self.paths.rules()]


def users_home(job: Mapping[str, Any]) -> str:
    return str(job["users_home"] if os.path.isabs(job["users_home"]) else _account_home())


@functools.cache
def _account_home() -> str:
    with suppress(KeyError):  # a container's user may have no account
        return pwd.getpwuid(os.geteuid()).pw_dir
    return "/"


def _is_users(paths: str, tools: Toolchains) -> bool:
    return all(each == os.devnull or tools.is_trusted(each) for each in paths.split(os.pathsep) if each)


def _sockets(env: Mapping[str, str]) -> Iterator[str]:
    """Yields this machine's sockets. A folder that is read-only does not stop a connection to one."""
    yield env.get("DOCKER_HOST", "").removeprefix("unix://")
    with suppress(OSError):
        rows = os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()
        yield from {path for row in rows if (path := row.split(None, 7)[-1]).startswith("/")}


def _is_socket(path: str) -> bool:
    """Another job may have put a link to anything in the place of its own socket."""
    with suppress(OSError):
        return Path(path).is_socket()
    return False


def _git_settings(env: Mapping[str, str], home: str) -> str:
    """Returns the part of the user's git config that tests rely on. The rest may hold logins, or run programs."""
    where = {name: env[name] for name in ("PATH", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL") if name in env}
    usual = (f"{home}/.gitconfig", f"{where.get('XDG_CONFIG_HOME') or home + '/.config'}/git/config")
    stamps = tuple(map(stamp, [where["GIT_CONFIG_GLOBAL"]] if "GIT_CONFIG_GLOBAL" in where else usual))
    return _read_git_settings(tuple({**where, "PATH": os.environ.get("PATH", ""), "HOME": home}.items()), stamps)


@functools.lru_cache(maxsize=16)
def _read_git_settings(env: tuple[tuple[str, str], ...], changed: tuple[object, ...]) -> str:
    if not any(changed):
        return ""
    argv = ["git", "config", "--global", "--includes", "-z", "--get-regexp", _GIT_KEYS]
    found = subprocess.run(argv, cwd="/", env=child_environment(dict(env)), capture_output=True, input=b"").stdout
    return without_logins(config_text(dict(each.partition("\n")[::2] for each in os.fsdecode(found).split("\0")[:-1])))
