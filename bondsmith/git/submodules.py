"""Finds a commit's submodules, and where to fetch them from.

Their commits are kept in the same store as their parent's, so a checkout never needs the network.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from bondsmith.git import trees
from bondsmith.git.objects import Objects
from bondsmith.git.origin import Origin, is_url


def pinned(objects: Objects, commit: str) -> dict[str, str]:
    """Returns the commit of each submodule, by its path."""
    tree = objects.tree(commit)
    # Few repos have any, and searching the tree's bytes is far quicker than parsing them.
    if b" .gitmodules\0" not in objects.get(tree).data or not trees.entry_at(objects, tree, ".gitmodules"):
        return {}
    return {path: entry.oid for path, entry in trees.files(objects, tree).items() if entry.mode == trees.SUBMODULE}


def present(objects: Objects, commit: str) -> dict[str, str]:
    return {path: inner for path, inner in pinned(objects, commit).items() if objects.find(inner)}


def nested(objects: Objects, commit: str) -> dict[str, str]:
    """Like `present`, with the submodules of submodules too."""
    found: dict[str, str] = {}
    for path, inner in present(objects, commit).items():
        found |= {path: inner} | {f"{path}/{below}": each for below, each in nested(objects, inner).items()}
    return found


def absent(objects: Objects, commit: str) -> list[str]:
    paths = []
    for path, inner in pinned(objects, commit).items():
        paths += [f"{path}/{below}" for below in absent(objects, inner)] if objects.find(inner) else [path]
    return paths


def expand(objects: Objects, commit: str) -> str:
    inner = present(objects, commit).items()
    folders = {path: trees.TreeEntry(trees.FOLDER, expand(objects, each)) for path, each in inner}
    return trees.compose(objects, commit, folders) if folders else objects.tree(commit)


def urls(gitmodules: Iterable[str]) -> dict[str, str]:
    """Returns each submodule's URL by its path, from the output of `git config -z --list`."""
    settings = dict(setting.partition("\n")[::2] for setting in gitmodules)
    modules = [key.removesuffix(".path") for key in settings if key.endswith(".path")]
    wanted = [module for module in modules if settings.get(f"{module}.update") != "none"]
    return {settings[f"{module}.path"]: settings.get(f"{module}.url", "") for module in wanted}


def allowed_protocols(parent: Origin) -> str:
    """As in git, a repo from elsewhere may not name one on this machine."""
    return "https:http:ssh:git" + (":file" if parent.is_local or parent.location.startswith("file:") else "")


def sources(parent: Origin, published: Origin, path: str, url: str | None) -> Iterator[Origin]:
    """Yields the repos that may have a submodule. The user's own copy is first, as it may have unpushed commits."""
    if parent.working_tree and (inside := Origin(str(parent.working_tree / path))).working_tree:
        yield inside
    if url and url.startswith(("./", "../")):
        yield from dict.fromkeys(Origin(_join(base.location, url), base.login) for base in (published, parent))
    elif url and (is_url(url) or Path(url).is_absolute()):
        named = Origin.parse(url)
        same_host = named.location.split("/")[:3] == published.location.split("/")[:3]
        yield Origin(named.location, named.login or (published.login if same_host else ""))


def _join(base: str, url: str) -> str:
    base = base.rstrip("/")
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            base = base.rpartition("/")[0] if "/" in base else f"{base.rpartition(':')[0]}:"
    return f"{base}{url}" if base.endswith(":") else f"{base}/{url}"
