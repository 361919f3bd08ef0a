"""Reads how a host's package managers are set up: their registries, their settings, and where they keep packages."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from bondsmith.base.environment import REGISTRY_VARIABLE, without_logins
from bondsmith.base.files import small_text

PUBLIC = (
    *("pypi.org", "files.pythonhosted.org", "registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com"),
    *("index.crates.io", "static.crates.io", "static.rust-lang.org", "proxy.golang.org", "sum.golang.org"),
    *("rubygems.org", "index.rubygems.org", "repo.maven.apache.org", "repo1.maven.org", "api.nuget.org"),
)
# Each file's place below HOME, and the variable that may name the file, or a folder on the way to it.
_SETTINGS = (
    (".config/pip/pip.conf", "XDG_CONFIG_HOME", "pip/pip.conf"),
    (".pip/pip.conf", "PIP_CONFIG_FILE", ""),
    ("Library/Application Support/pip/pip.conf", "", ""),
    (".config/uv/uv.toml", "XDG_CONFIG_HOME", "uv/uv.toml"),
    (".config/uv/uv.toml", "UV_CONFIG_FILE", ""),
    (".npmrc", "NPM_CONFIG_USERCONFIG", ""),
    (".npmrc", "npm_config_userconfig", ""),
    (".yarnrc", "", ""),
    (".yarnrc.yml", "", ""),
    (".cargo/config.toml", "CARGO_HOME", "config.toml"),
    (".cargo/config", "CARGO_HOME", "config"),
    (".config/go/env", "XDG_CONFIG_HOME", "go/env"),
    (".config/go/env", "GOENV", ""),
    (".config/go/telemetry/mode", "XDG_CONFIG_HOME", "go/telemetry/mode"),
    ("Library/Application Support/go/env", "", ""),
    (".gemrc", "", ""),
)
_OF_THE_SYSTEM = ("/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml", "/etc/npmrc", "/usr/local/etc/npmrc")
# A login, the user's proxy, or a folder that a sandbox cannot write.
_LOGIN = "auth|authident|token|password|username|client-cert|key|keyfile"
_LEFT_OUT = re.compile(rf"(?i)({_LOGIN}|(?<!go)proxy|(?<!no-)cache(-dir|folder)?|prefix|store-dir|target-dir)$")
# Their tools look for these in each folder around a project, and fail on one that they can see and not read.
_FOUND_FROM_BELOW = (".cargo/config.toml", ".cargo/config", ".yarnrc", ".yarnrc.yml")
_URL = re.compile(r"https?://[^\s\"',|/]+")
_FILE = re.compile(r"(?m)(?:file://|(?:^|[=\s])[\"']?)(/[^/\s\"',|][^\s\"',|]*)")
_NAMES_FILES = re.compile(r"(?im)^(?:[^=\n]*(?:cert|cafile|cainfo|links|index|directory|constraint)[^=\n]*=| +).*")


class Store(NamedTuple):
    """Where a tool keeps what it has downloaded. `variable` moves `root`, which is below HOME."""

    root: str
    variable: str = ""
    parts: tuple[str, ...] = ("",)  # the rest of the root may hold a login
    is_written: bool = True  # by a mere build, so that it is of no use read-only

    def users(self, env: Mapping[str, str], home: str) -> str:
        if self.variable == "GOMODCACHE" and not env.get(self.variable) and env.get("GOPATH"):
            return os.path.join(env["GOPATH"].split(os.pathsep)[0], "pkg/mod")
        return env.get(self.variable) or os.path.join(home, self.root)


STORES = (
    Store("go/pkg/mod", "GOMODCACHE"),
    Store(".cargo", "CARGO_HOME", ("registry", "git")),
    Store(".m2", "", ("repository", "wrapper")),
    Store(".gradle", "GRADLE_USER_HOME", ("caches", "wrapper")),
    Store(".nuget/packages", "NUGET_PACKAGES"),
    Store(".cache/node/corepack", "COREPACK_HOME"),
    Store(".cache/ms-playwright", "PLAYWRIGHT_BROWSERS_PATH", is_written=False),
    Store(".cache/puppeteer", "PUPPETEER_CACHE_DIR", is_written=False),
    Store(".cache/Cypress", "CYPRESS_CACHE_FOLDER", is_written=False),
    Store(".cache/huggingface/hub", "HF_HUB_CACHE", is_written=False),
)
# A process finds its copies of the settings at their usual places.
MOVED_BY = frozenset(variable for _, variable, _ in _SETTINGS if variable)


class Registries:
    def __init__(self, env: Mapping[str, str], home: str) -> None:
        self.settings = dict(_settings(env, home))  # by their place below HOME, with no login in them
        system = [_cleaned(small_text(each)) for each in _OF_THE_SYSTEM]
        texts = [*self.settings.values(), *system]
        values = [without_logins(value) for name, value in env.items() if REGISTRY_VARIABLE.fullmatch(name)]
        self.urls = [url for text in (*texts, *values) for url in _URL.findall(text)]
        lines = [line for text in texts for line in _NAMES_FILES.findall(text)]
        self.files = [path for text in (*lines, *values) for path in _FILE.findall(text)]  # certificates, local indexes


def harmless_settings(home: str) -> Iterator[str]:
    """Yields the user's own files that a tool may come across, if they hold no login."""
    for path in (Path(home, place) for place in _FOUND_FROM_BELOW):
        if not re.search(rf"(?i)://[^/\s]*@|({_LOGIN})[\"' ]*[=: ]|\[env\b", small_text(path)):
            yield str(path)


def _settings(env: Mapping[str, str], home: str) -> Iterator[tuple[str, str]]:
    for place, variable, inner in _SETTINGS:
        if text := small_text(Path(env[variable], inner) if env.get(variable) else f"{home}/{place}"):
            yield place, _cleaned(text)


@functools.lru_cache(maxsize=64)
def _cleaned(text: str) -> str:
    return "".join(line for line in without_logins(text).splitlines(True) if not _is_left_out(line))


def _is_left_out(line: str) -> bool:
    """Comments are too: an old login is often kept in one."""
    key = re.split(r"=|:\s|\s+[\"']", line.strip(), maxsplit=1)[0]
    return key.startswith(("#", ";")) or (key != line.strip() and bool(_LEFT_OUT.search(key.strip("\"' "))))
