"""What the user's own git knows and a store must too: who they are, how they sign, and which files they ignore."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.environment import child_environment
from bondsmith.git.command import Env, run_git
from bondsmith.git.origin import Origin
from bondsmith.git.refs import small_text

_KEYS = r"^(user\.(name|email|signingkey)|commit\.gpgsign|gpg\..*|core\.excludesfile)$"
_NOBODY = {"user.name": "Bondsmith", "user.email": "bondsmith@localhost"}
_LITTER = "__pycache__/\n.DS_Store\n"  # nobody means to commit these, though not every repo ignores them


async def learn(git: Path, origin: Origin, env: Env) -> None:
    """Reads them as they apply in the origin, where a repo may have an identity of its own."""
    question = ("config", "-z", "--get-regexp", _KEYS)
    if origin.is_local:
        found = await origin.ask(env, *question, codes=(0, 1))
    else:
        found = await run_git(question, child_environment(env) | {"GIT_DIR": str(git)}, codes=(0, 1))
    settings = {key: value if has else "true" for key, has, value in (each.partition("\n") for each in found.fields)}
    ignores = [_global_ignores(settings.pop("core.excludesfile", ""), env)]
    if origin.working_tree:
        ignores.append(common_dir(origin.working_tree) / "info/exclude")
    fallback = _NOBODY | ({"user.email": env["EMAIL"]} if env.get("EMAIL") else {})
    _keep(git / "habits.json", json.dumps(fallback | {key: value for key, value in settings.items() if value}))
    _keep(git / "info/exclude", "\n".join([_LITTER, *map(small_text, ignores)]))


def identity(git: Path) -> Mapping[str, str]:
    """Git settings with which a commit can always be made."""
    return _NOBODY | dict(json.loads(small_text(git / "habits.json") or "{}"))


def common_dir(working_tree: Path) -> Path:
    """The folder with a checkout's objects. A linked worktree and a submodule have theirs elsewhere."""
    git = working_tree / ".git"
    if link := small_text(git).removeprefix("gitdir: ").rstrip("\n"):
        git = working_tree / link
    return git / small_text(git / "commondir").rstrip("\n")


def _global_ignores(named: str, env: Env) -> Path:
    home = env.get("HOME", "/")
    if named:
        return Path(home, named[2:]) if named.startswith("~/") else Path(named)
    return Path(env.get("XDG_CONFIG_HOME") or f"{home}/.config", "git/ignore")


def _keep(path: Path, text: str) -> None:
    if small_text(path) != text:
        atomic.replace(path, os.fsencode(text), durable=True)
