"""Finds what a command needs to read on its host: the system, the toolchains on PATH, and the scripts that it names."""

from __future__ import annotations

import functools
import glob
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from string import Template

from bondsmith.base.files import small_text, stamp

from .paths import Resolver, expanded, resolver, within

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/etc/resolv.conf"),
    *("/nix", "/run/current-system", "/run/opengl-driver", "/gnu", "/snap", "/home/linuxbrew/.linuxbrew"),
    *("/var/lib/dpkg", "/var/lib/ca-certificates", "/var/cache/fontconfig"),
    *("/System", "/Library", "/Applications", "/var/select", "/var/db/timezone", "/var/db/xcode_select_link"),
)
_SYSTEM_PREFIXES = tuple(f"{folder}/" for folder in SYSTEM)
# Below HOME. The programs of a version manager find these by themselves.
IN_HOME = (
    *(".pyenv", ".nvm", ".rbenv", ".nodenv", ".goenv", ".asdf", ".tool-versions", ".volta", ".rustup", ".sdkman"),
    *(".cargo/bin", ".cargo/env", ".local/lib", ".local/share/uv/python", ".local/share/uv/tools"),
    *(".local/share/mise", ".config/mise/config.toml", ".local/share/fnm", ".nix-profile", "sdk"),
)
_PATH_VARIABLE = re.compile(
    r"(PYTHON|NODE_|MYPY|CLASS|C|C_INCLUDE_|CPLUS_INCLUDE_|(LD_|DYLD_)?LIBRARY_|PKG_CONFIG_|CMAKE_PREFIX_|GEM_)PATH"
    r"|(JAVA|RUSTUP|GEM|VOLTA|MAVEN|ANDROID|CUDA)_HOME|(GO|PYENV_|RBENV_|DOTNET_)ROOT|(NVM|ASDF|ASDF_DATA|MISE_DATA)_DIR"
    r"|VIRTUAL_ENV|CONDA_PREFIX|UV_PYTHON_INSTALL_DIR|PIP_(CERT|CONSTRAINT)|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS"
    r"|\w+_CA_(BUNDLE|CERTIFICATE)|\w+_CAINFO"
)
# A folder with one of these is all toolchain. Any other may be a project that has a `bin`.
_MARKS = ("pyvenv.cfg", "conda-meta", "shims", "pkg/tool", "include/node", "lib/rustlib", "lib/jvm.cfg")
_PARTS = ("lib", "lib64", "libexec", "include", "share")
# Folders that hold all sorts of things. A script in one brings only itself.
_COMMON = ("/", "/tmp", "/var/tmp", "/private/tmp", "/var", "/run", "/dev", "/proc", "/home", "/Users", "/mnt")
_COMMON_IN_HOME = ("", ".config", ".cache", ".local", ".local/share", ".local/state", ".cargo", "Library")
_PERSONAL = ("Desktop", "Documents", "Downloads")
_INTERPRETER = re.compile(r"\.|source|(ba|da|z|k)?sh|python[\d.]*|node|ruby|perl|php|deno|bun|tsx")
_SCRIPT_SUFFIXES = (".sh", ".bash", ".py", ".pyz", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".jar")
_QUOTED = re.compile(r"""(?s)'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)""")
_TOKEN = re.compile(r"""(?sa)#[^\n]*|[();<>|&]+|(?:[^\s();<>|&'"\\#]+|'[^']*'|"(?:[^"\\]|\\.)*"|\\.)+""")
MAX_NESTING = 3  # of a command within a command, as in `sh -c`


class Toolchains:
    """`read` and `dependencies` belong to the toolchains of an environment. `named` adds those of its commands.

    It never looks into the `untrusted` folders, where a job could have left a link to anything.
    """

    def __init__(
        self, env: Mapping[str, str], home: str, untrusted: Sequence[str], on_the_way: Resolver | None = None
    ) -> None:
        self._env, self._home = env, home
        self._untrusted = tuple(f"{each.rstrip('/')}/" for each in (*untrusted, "/proc", "/dev"))
        self._on_the_way = on_the_way or resolver()
        self._which = functools.cache(functools.partial(shutil.which, path=env.get("PATH")))
        in_home = (os.path.join(home, each) for each in (*_COMMON_IN_HOME, *_PERSONAL))
        self._common = {self._real(each) for each in (*_COMMON, *in_home, env.get("TMPDIR") or "/")}
        self.read: list[str] = []
        self.dependencies: list[str] = []  # what a package manager writes to
        self.libraries: list[str] = []  # those of `read` that are in no toolchain: search paths and editable installs
        self._seen: set[str] = set()
        self._added: set[str] = set()
        for name in IN_HOME:
            self._add_folder(os.path.join(home, name))
        self._add_packages(os.path.join(home, ".local"))
        for name, value in env.items():
            if _PATH_VARIABLE.fullmatch(name):
                for path in value.split(os.pathsep):
                    self._add_folder(path)
                    self.read += _links_out_of(path, stamp(path)) if self.is_trusted(path) else []
                    if name.endswith("PATH") and path in self.read:
                        self.libraries += [path, *_links_out_of(path, stamp(path))]
        for folder in filter(self.is_trusted, env.get("PATH", os.defpath).split(os.pathsep)):
            self._add_programs(folder)
            for target in _links_out_of(folder, stamp(folder)):
                self._add_program(target)

    def named(self, commands: Iterable[Sequence[str]]) -> list[str]:
        """Returns the programs and scripts that these command lines name, and what lies beside them."""
        found = []
        for path in dict.fromkeys(each for argv in commands for each in self._scripts(argv, MAX_NESTING)):
            if self.is_trusted(path):
                self._add_program(path)
                folders = {os.path.dirname(path), os.path.dirname(self._real(path))}
                found += [path, *(each for each in folders if self._real(each) not in self._common)]
                for interpreter in _interpreters(path):
                    self._add_program(interpreter)
        return found

    def arguments(self, argv: Sequence[str]) -> list[str]:
        """Returns the files that a Launcher hands its program as arguments. A shell command's do not count."""
        paths = (word.partition("=")[2] if word.startswith("-") else word for word in argv)
        return [path for path in paths if os.path.isfile(path) and self.is_trusted(path)]

    def add_dependency(self, folder: str) -> None:
        """Adds a `node_modules` or a virtual environment, with what it is built on and links to."""
        self.dependencies.append(folder)
        self._add_folder(folder)
        self._add_libraries(_links_out_of(folder, stamp(folder)))

    def is_trusted(self, path: str) -> bool:
        """Whether it is a whole path that no job can have changed."""
        if not os.path.isabs(path):
            return False
        return not any(f"{each}/".startswith(self._untrusted) for each in self._on_the_way(path))

    def _real(self, path: str) -> str:
        return self._on_the_way(path)[-1] if os.path.isabs(path) else os.path.realpath(path)

    def _scripts(self, words: Sequence[str], depth: int) -> Iterator[str]:
        before = ""
        for word in words:
            path = expanded(Template(word).safe_substitute(self._env) if "$" in word else word, self._home)
            if before in (">", ">>", "<"):
                pass
            elif path.startswith("/") and os.path.isfile(path):
                is_run = _INTERPRETER.fullmatch(os.path.basename(before))
                if is_run or path.endswith(_SCRIPT_SUFFIXES) or os.access(path, os.X_OK):
                    yield os.path.normpath(path)
            elif depth and before.startswith("-") and re.fullmatch(r"-\w*c", before):
                yield from self._scripts(_words(word), depth - 1)
            elif not before and (program := self._which(word)):
                yield os.path.normpath(program)  # a relative one is in the job's tree, and so stays untrusted
            before = word

    def _add_program(self, path: str) -> None:
        if not self.is_trusted(path):
            return
        self.read.append(path)
        for folder in {os.path.dirname(path), os.path.dirname(self._real(path))}:
            if os.path.basename(folder) in ("bin", "shims") or "/node_modules/" in folder:
                self._add_programs(folder)

    def _add_programs(self, folder: str) -> None:
        """Adds a folder of programs, and the toolchain that it is part of."""
        if folder in self._seen or not os.path.isdir(folder):
            return
        self._seen.add(folder)
        self._add_folder(folder)
        real = self._real(folder)
        root, is_bin = os.path.dirname(real), os.path.basename(real) in ("bin", "shims")
        project, has_packages, _ = f"{real}/".partition("/node_modules/")
        if has_packages and not _is_system(real):
            self.dependencies.append(f"{project}/node_modules")
        elif is_bin and root not in self._common:
            if any(os.path.exists(os.path.join(root, mark)) for mark in _MARKS):
                self._add_folder(root)
            else:
                self.read += [os.path.join(root, part) for part in _PARTS]

    def _add_folder(self, path: str) -> None:
        if path in self._added or not (os.path.exists(path) and self.is_trusted(path)):
            return
        if self._real(path) in self._common:
            return
        self._added.add(path)
        self.read.append(path)
        if os.path.isfile(os.path.join(path, "pyvenv.cfg")):
            self.dependencies.append(path)
            if os.path.exists(python := os.path.join(path, "bin/python")):
                self._add_program(python)
        elif os.path.isdir(shims := os.path.join(path, "shims")):
            self.dependencies.append(shims)  # a version manager writes them anew after each install
        elif "/.nvm/versions/" in path and os.path.isdir(os.path.join(path, "include/node")):
            self.dependencies.append(path)  # nvm refuses any other place for `npm install -g`
        self._add_packages(path)

    def _add_packages(self, prefix: str) -> None:
        """Adds what a Python's editable installs lead to."""
        for python in _pythons_in(f"{prefix}/lib", stamp(f"{prefix}/lib")):
            editable = _editable(f"{python}/site-packages", stamp(f"{python}/site-packages"))
            self._add_libraries([each for each in editable if self._real(each) not in self._common])

    def _add_libraries(self, paths: list[str]) -> None:
        self.read += paths
        self.libraries += paths


def _is_system(real: str) -> bool:
    return f"{real}/".startswith(_SYSTEM_PREFIXES)


@functools.lru_cache(maxsize=1024)
def _links_out_of(folder: str, changed: object) -> list[str]:
    """Lists where a folder's links lead, if that is outside both itself and the system."""
    real = os.path.realpath(folder)
    if not os.path.isdir(real) or real in ("/usr/bin", "/usr/sbin", "/bin", "/sbin"):
        return []
    with suppress(OSError), os.scandir(real) as entries:
        links = [os.path.normpath(os.path.join(real, os.readlink(each))) for each in entries if each.is_symlink()]
        return [each for each in links if not (within(each, real) or _is_system(each))]
    return []


@functools.lru_cache(maxsize=256)
def _pythons_in(lib: str, changed: object) -> list[str]:
    return glob.glob(f"{glob.escape(lib)}/python*") if changed else []


@functools.lru_cache(maxsize=256)
def _editable(site: str, changed: object) -> list[str]:
    lines = [line for file in Path(site).glob("*.pth") for line in small_text(file).splitlines()]
    finders = "".join(small_text(file) for file in Path(site).glob("__editable__*_finder.py"))
    mapped = re.findall(r"'(/[^'\n]+)'", "".join(re.findall(r"(?m)^(?:MAPPING|NAMESPACES)\b.*", finders)))
    folders = [line.rstrip() for line in lines if line.startswith("/")]
    of_links = [each for folder in folders if "/__editable__." in folder for each in Path(folder).rglob("*")]
    linked = {os.path.dirname(os.path.realpath(each)) for each in of_links if each.is_symlink()}
    return [*folders, *linked, *mapped, *(f"{each}.py" for each in mapped), *_links_out_of(site, changed)]


def _interpreters(script: str) -> list[str]:
    with suppress(OSError), open(script, "rb") as file:
        return [os.fsdecode(each) for each in re.findall(rb"\A#! ?(/\S+)", file.readline(1000))]
    return []


def _words(command: str) -> list[str]:
    """Splits a command as a shell would, with "" between two programs. `shlex` is too slow for a runner's script."""
    words = (_QUOTED.sub(_unquoted, each) for each in _TOKEN.findall(command) if not each.startswith("#"))
    return ["" if word in (";", "&&", "||", "|", "(") else word for word in words]


def _unquoted(found: re.Match[str]) -> str:
    single, double, escaped = found.groups("")
    return single or escaped or re.sub(r'\\([\\"])', r"\1", double)
