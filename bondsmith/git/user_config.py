"""Copies from the user's git config to a store: who they are, how they sign, and which files they ignore."""

import json
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.environment import child_environment
from bondsmith.base.event_loop import in_thread
from bondsmith.base.files import small_text
from bondsmith.git.command import Env, run_git
from bondsmith.git.gitdir import common_dir
from bondsmith.git.origin import Origin

_FILE = "habits.json"  # stores that exist have it under this name
_KEYS = r"^(user\.(name|email|signingkey)|commit\.gpgsign|gpg\..*|core\.excludesfile)$"
_DEFAULT_USER = {"user.name": "Bondsmith", "user.email": "bondsmith@localhost"}
# Nobody means to commit these, though not every repo ignores them.
_ALWAYS_IGNORED = "__pycache__/\n.DS_Store\n*.cpython-*.so\n*.abi3.so\n"


async def save(git: Path, origin: Origin, env: Env) -> None:
    """Reads the settings as they apply in the origin, where a repo may have an identity of its own."""
    args = ("config", "-z", "--get-regexp", _KEYS)
    if origin.is_local:
        found = await origin.ask(env, *args, codes=(0, 1))
    else:
        found = await run_git(args, child_environment(env, {"GIT_DIR": str(git)}), codes=(0, 1))
    settings = {key: value if has else "true" for key, has, value in (each.partition("\n") for each in found.fields)}
    ignores = [_global_ignores(settings.pop("core.excludesfile", ""), env)]
    if origin.working_tree:
        ignores.append(common_dir(origin.working_tree) / "info/exclude")
    fallback = _DEFAULT_USER | ({"user.email": env["EMAIL"]} if env.get("EMAIL") else {})
    saved = json.dumps(fallback | {key: value for key, value in settings.items() if value})
    for name, text in ((_FILE, saved), ("info/exclude", "\n".join([_ALWAYS_IGNORED, *map(small_text, ignores)]))):
        if small_text(git / name) != text:
            await in_thread(partial(atomic.replace, git / name, os.fsencode(text), durable=True), abandon=False)


def identity(git: Path) -> Mapping[str, str]:
    """Returns the saved settings, which always have a name and an email."""
    return _DEFAULT_USER | dict(json.loads(small_text(git / _FILE) or "{}"))


def signs(git: Path) -> bool:
    return identity(git).get("commit.gpgsign", "").lower() in ("true", "yes", "on", "1")


def _global_ignores(named: str, env: Env) -> Path:
    home = env.get("HOME", "/")
    if named:
        return Path(home, named[2:]) if named.startswith("~/") else Path(named)
    return Path(env.get("XDG_CONFIG_HOME") or f"{home}/.config", "git/ignore")
