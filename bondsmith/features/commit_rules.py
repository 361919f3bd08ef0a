"""Has a Worker's commits go through the user's hooks and filters, until the clone's config is next reset."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from bondsmith.base.event_loop import in_thread
from bondsmith.git import filters
from bondsmith.git.clone import Clone
from bondsmith.git.hooks import FOLDER, Hooks, find_hooks, run_tests
from bondsmith.hosts.port import Slot
from bondsmith.hosts.runtime import files


async def lend(
    clone: Clone, commit: str, slot: Slot | None, env: Mapping[str, str], say: Callable[[str], None], *, is_red: bool
) -> dict[str, str]:
    """Returns the folders of the user's that the hooks need, each by the variable that names it.

    With `is_red` the Step is to commit a failing test, so hooks that run the tests are left out.
    """
    store, checkout = clone.store, clone.store.origin.working_tree
    hooks = await find_hooks(store, commit, env)
    if is_red and await in_thread(run_tests, hooks, store, commit):
        hooks = Hooks()
    for name in hooks.withheld:
        say(f"Your git hook {name} holds a secret, so it does not run for Workers.")
    settings = {"core.hookspath": hooks.path} if hooks.path else {}
    for name, command in (await in_thread(filters.lent, store, commit)).items():
        settings |= {f"filter.{name}.{key}": value for key, value in _required(command).items()}
    if checkout and hooks.ignored:
        if slot and not slot.local:
            await slot.send(checkout, hooks.ignored, slot.path_of(clone.path))
        else:
            await in_thread(files.copy, None, str(checkout), hooks.ignored, str(clone.path), abandon=False)
    if settings:
        await in_thread(_write, clone, hooks.files, settings, abandon=False)
    cache = Path(env.get("XDG_CACHE_HOME") or f"{env.get('HOME', '')}/.cache", "pre-commit")
    cache = Path(env.get("PRE_COMMIT_HOME") or cache)
    is_wanted = hooks.run_pre_commit and (not slot or slot.local) and os.path.isdir(cache)
    return {"PRE_COMMIT_HOME": str(cache)} if is_wanted else {}


def _required(clean: str) -> dict[str, str]:
    """Git would otherwise commit a file as it is when the filter cannot run."""
    return {"clean": clean, "smudge": "cat", "required": "true"}


def _write(clone: Clone, hooks: Mapping[str, bytes], settings: Mapping[str, str]) -> None:
    for name, content in hooks.items():
        (place := files.place_for(clone.path, f"{FOLDER}/{name}")).write_bytes(content)
        place.chmod(0o755)
    files.place_for(clone.path, ".git/config").write_bytes(os.fsencode(clone.config_with(settings)))
