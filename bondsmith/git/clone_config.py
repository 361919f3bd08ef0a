"""Takes the programs that a Worker named out of the repos in its clone.

The Driver never runs git under them. But the user does, outside any sandbox, when they fix something there by hand.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.event_loop import in_thread
from bondsmith.base.files import is_folder_in, make_folder, remove, text_in
from bondsmith.git.command import ANY_CODE, run_git
from bondsmith.git.plumbing import config_text, isolated_environment

_HARMLESS = re.compile(r"remote\..+\.(url|fetch)|branch\..+\.(remote|merge)|submodule\..+\.(url|active)")


async def reset(clone: Path, given: str) -> None:
    """Removes each repo's hooks, and leaves it the `given` config with its own remotes and branches."""
    for git in await in_thread(lambda: list(_git_folders(clone)), abandon=False):
        make_folder(git)
        for name in ("hooks", "config.worktree"):
            remove(git / name)
        if (text := text_in(git, "config")) != given:
            args = ("config", "-z", "--no-includes", "--list", "--file=-")
            found = await run_git(args, isolated_environment(), stdin=os.fsencode(text), codes=ANY_CODE)
            settings = (setting.partition("\n")[::2] for setting in found.fields)
            kept = config_text({key: value for key, value in settings if _HARMLESS.fullmatch(key)})
            remove(git / "config")
            atomic.replace(git / "config", os.fsencode(given + kept))


def _git_folders(clone: Path) -> Iterator[Path]:
    """Yields each folder whose config git would read in the clone. A `.git` that leads out of it is renamed."""
    for top, folders, files in os.walk(clone) if is_folder_in(clone, "") else ():
        if ".git" in folders or ".git" in files:
            folders[:] = [name for name in folders if name != ".git"]
            if found := _leads_to(clone, os.path.relpath(top, clone)):
                yield from found
            else:
                make_folder(Path(top))
                os.rename(Path(top, ".git"), Path(top, f".git-{os.urandom(4).hex()}"))


def _leads_to(clone: Path, folder: str) -> set[Path]:
    """Returns the git directory that a folder's `.git` is or names, and its common one, if both are in the clone."""
    git = f"{folder}/.git"
    if link := text_in(clone, git):
        git = _named(clone, folder, link.removeprefix("gitdir: "))
    common = text_in(clone, f"{git}/commondir")
    if os.path.lexists(clone / git / "commondir") and not common:
        return set()
    both = (git, _named(clone, git, common))
    return {clone / each for each in both} if all(is_folder_in(clone, each) for each in both) else set()


def _named(clone: Path, folder: str, text: str) -> str:
    """Returns, from the clone, the folder that a line in one of git's files names."""
    line = text.rstrip("\r\n").partition("\0")[0]
    return os.path.relpath(os.path.realpath(os.path.join(clone, folder, line)), os.path.realpath(clone))
