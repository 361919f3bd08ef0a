"""Finds the places on this machine, outside the home, in which the user may have a Task's solution by now."""

import csv
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from bondsmith.base.event_loop import in_thread
from bondsmith.base.files import small_text
from bondsmith.facts.scope import Repo
from bondsmith.gates.user_deps import venvs
from bondsmith.gates.user_deps.links import CACHES, find_user_deps, untracked_status
from bondsmith.git.command import ANY_CODE
from bondsmith.git.origin import Origin, named_in


async def places_of_later_work(repos: Iterable[Repo], env: Mapping[str, str]) -> list[str]:
    """Lists each repo with its worktrees and remotes on this disk, and the copies of its code among dependencies."""
    places: list[Path] = []
    for repo in repos:
        origin = Origin.parse(repo.origin.removeprefix("file://"))
        if not (origin.is_local and os.path.isdir(origin.location)):
            continue
        listed = await origin.ask(env, "worktree", "list", "--porcelain", codes=ANY_CODE)
        trees = [line.removeprefix("worktree ") for line in listed.text.split("\n") if line.startswith("worktree ")]
        checkouts = [Path(each).resolve() for each in (origin.location, *trees)]
        places += (*checkouts, *filter(None, [origin.git_folder]), *await _remotes(origin, env))
        deps = await in_thread(
            find_user_deps, origin.working_tree, await untracked_status(origin, env, ""), repo.config, env
        )
        for folder in filter(None, (*map(Path, deps.folders), venvs.active(env))):
            places += (folder / name for name in CACHES if (folder / name).is_dir())
            places += await in_thread(_installed_copies, folder, checkouts)
    return [str(each) for each in dict.fromkeys(places) if each.is_absolute()]


async def _remotes(origin: Origin, env: Mapping[str, str]) -> list[Path]:
    """Lists all that it fetches from or pushes to, as git expands them. One that is a URL gives no absolute path."""
    listed = await origin.ask(env, "remote", "--verbose", codes=ANY_CODE)
    urls = re.findall(r"\t(?:file://)?(.+) \((?:fetch|push)\)", listed.text)
    return [Path(named_in(origin, url).location) for url in urls]


def _installed_copies(venv: Path, checkouts: Sequence[Path]) -> list[Path]:
    """Lists the files of code that `pip install .` has copied from one of the checkouts."""
    found: list[Path] = []
    for site in venvs.site_packages(venv):
        for record in site.glob("*.dist-info/direct_url.json"):
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                source = json.loads(small_text(record))
                is_own = any(
                    map(Path(unquote(source["url"].removeprefix("file://"))).resolve().is_relative_to, checkouts)
                )
                if is_own and not source.get("dir_info", {}).get("editable"):
                    found += _code_of(site, record.with_name("RECORD"))
    return list(dict.fromkeys(found))


def _code_of(site: Path, record: Path) -> Iterator[Path]:
    """A folder with no `__init__.py` may be shared with other packages, so it is not taken whole."""
    for name, *_ in filter(None, csv.reader(record.read_text(errors="replace").splitlines())):
        if not (name.startswith(("..", "/")) or ".dist-info/" in name):
            packages = (
                site / each for each in reversed(Path(name).parents[:-1]) if (site / each / "__init__.py").exists()
            )
            yield next(packages, site / name)
