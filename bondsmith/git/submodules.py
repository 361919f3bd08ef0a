"""A submodule's commits live in the same store as its parent's, so a checkout never needs the network."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from bondsmith.base.errors import BondsmithError
from bondsmith.git import transfer
from bondsmith.git.command import ANY_CODE, Env
from bondsmith.git.origin import Origin, is_url, upstream
from bondsmith.git.trees import SUBMODULE

if TYPE_CHECKING:
    from bondsmith.git.store import Store

_PROTOCOLS = "https:http:ssh:git"


def submodules(store: Store, commit: str) -> dict[str, str]:
    """The commit of each submodule, by its path."""
    if not store.entry(commit, ".gitmodules"):
        return {}
    return {path: entry.oid for path, entry in store.files(commit).items() if entry.mode == SUBMODULE}


def absent_submodules(store: Store, commit: str) -> list[str]:
    """Those that could not be fetched. Their folders stay empty, as they do in a plain `git clone`."""
    absent = []
    for path, pinned in submodules(store, commit).items():
        absent += [f"{path}/{inner}" for inner in absent_submodules(store, pinned)] if store.has(pinned) else [path]
    return absent


async def fetch_submodules(store: Store, source: Origin, commit: str, env: Env) -> None:
    if not absent_submodules(store, commit):
        return
    urls, published = await _urls(store, commit), await upstream(source, env) or source
    # As in git, a repo from elsewhere may not have us read one on this machine.
    nearby = source.is_local or source.location.startswith("file:")
    guarded = {"GIT_ALLOW_PROTOCOL": f"{_PROTOCOLS}:file" if nearby else _PROTOCOLS, **env}
    for path, pinned in submodules(store, commit).items():
        for candidate in _sources(source, published, path, urls.get(path)):
            with suppress(BondsmithError):
                await transfer.fetch(store, candidate, pinned, guarded)
                await store.set_ref(f"refs/modules/{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}", pinned)
                await fetch_submodules(store, candidate, pinned, env)
                break


def _sources(parent: Origin, published: Origin, path: str, url: str | None) -> Iterator[Origin]:
    """The user's own copy comes first: it may have commits that were never pushed."""
    if parent.working_tree and (inside := Origin(str(parent.working_tree / path))).working_tree:
        yield inside
    if url and url.startswith(("./", "../")):
        yield from dict.fromkeys(Origin(_relative(base.location, url), base.login) for base in (published, parent))
    elif url and (is_url(url) or Path(url).is_absolute()):
        named = Origin.parse(url)
        same_host = named.location.split("/")[:3] == published.location.split("/")[:3]
        yield Origin(named.location, named.login or (published.login if same_host else ""))


def _relative(base: str, url: str) -> str:
    base = base.rstrip("/")
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            base = base.rpartition("/")[0] if "/" in base else f"{base.rpartition(':')[0]}:"
    return f"{base}{url}" if base.endswith(":") else f"{base}/{url}"


async def _urls(store: Store, commit: str) -> dict[str, str]:
    listed = await store.run("config", "-z", "--no-includes", "--list", f"--blob={commit}:.gitmodules", codes=ANY_CODE)
    settings = dict(setting.partition("\n")[::2] for setting in listed.fields)
    modules = [key.removesuffix(".path") for key in settings if key.endswith(".path")]
    wanted = [module for module in modules if settings.get(f"{module}.update") != "none"]
    return {settings[f"{module}.path"]: settings.get(f"{module}.url", "") for module in wanted}
