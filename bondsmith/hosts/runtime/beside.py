"""Puts the repos that a tree uses beside it, with the files and links by which it finds their packages.

`top` is the folder that holds them all: a Gate's checkout, or a lane's clones. A set-up may have left any link in it.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from bondsmith.base.files import is_folder_in, remove
from bondsmith.git import gitdir

from . import checkout_git
from .checkouts import Checkout
from .files import place_for
from .lease import Lease
from .store import git

_OWN = "beside"  # in a Gate's checkout, out of its reach: a folder with the index of each library
_PACKAGES = "node_modules"


def make_way(lease: Lease, top: str, store: str, names: Sequence[str]) -> None:
    """Empties these places in a Gate's checkout, and has it remove them before its next set-up."""
    Checkout(Path(top), store).note(beside=[_OWN, *names])
    for name in (_OWN, *names):
        remove(Path(top, name))
    for name in ("tree", *names):  # of a set-up that was cut off
        remove(_kept_manifests(os.path.join(top, name)))


def check_out(lease: Lease, top: str, name: str, store: str, tree: str, history: gitdir.GitFolder) -> None:
    (own := Path(top, _OWN, name)).mkdir(parents=True)
    Path(top, name).mkdir()
    (own / "tree").symlink_to(Path(top, name))
    undo_edits(lease, top, name, store, tree)
    checkout_git.write(own, store, history)


def undo_edits(lease: Lease, top: str, name: str, store: str, tree: str) -> None:
    index = Path(top, _OWN, name, "index")
    git(store, "read-tree", "--reset", "-u", tree, GIT_WORK_TREE=Path(top, name), GIT_INDEX_FILE=index)


def write(lease: Lease | None, top: str, files: Mapping[str, str]) -> None:
    for path, text in files.items():
        (place := place_for(Path(top), path)).write_text(text, encoding="utf-8")
        place.chmod(0o755 if text.startswith("#!") else 0o644)


def link(lease: Lease, top: str, links: Mapping[str, str], hook: str, venvs: Sequence[str]) -> None:
    """Also has the virtual environments run the `hook`, since a command may replace PYTHONPATH or not read it."""
    for path, target in links.items():
        place_for(Path(top), path).symlink_to(os.path.relpath(Path(top, target), Path(top, path).parent))
        if f"/{_PACKAGES}/" in path:
            write(lease, top, {f"{path.rpartition(f'/{_PACKAGES}/')[0]}/{_PACKAGES}/.gitignore": "*\n"})
    run = f"import os; os.path.exists({os.path.join(top, hook)!a}) and __import__('runpy').run_path"
    for site in (each for venv in venvs for each in Path(top, venv).glob("lib/*/site-packages")) if hook else ():
        if is_folder_in(Path(top), inner := str(site.relative_to(top))):
            write(lease, top, {f"{inner}/bondsmith_used.pth": f"{run}({os.path.join(top, hook)!a})\n"})


def lost_links(lease: Lease, top: str, links: Mapping[str, str]) -> list[str]:
    real = os.path.realpath
    return [path for path, target in links.items() if real(Path(top, path)) != real(Path(top, target))]


def replace_manifests(lease: Lease | None, root: str, texts: Mapping[str, str]) -> None:
    """Keeps the tree's own beside it, where they outlast a crash and no set-up can reach them."""
    put_back_manifests(lease, root)
    for path, text in texts.items():
        if is_folder_in(Path(root), os.path.dirname(path)) and os.path.lexists(Path(root, path)):
            (kept := _kept_manifests(root) / path).parent.mkdir(parents=True, exist_ok=True)
            Path(root, path).rename(kept)
            write(lease, root, {path: text})


def put_back_manifests(lease: Lease | None, root: str) -> None:
    for folder, _, names in os.walk(kept := _kept_manifests(root)):
        for file in (Path(folder, name) for name in names):
            file.rename(place_for(Path(root), str(file.relative_to(kept))))
    remove(kept)


def _kept_manifests(root: str) -> Path:
    return Path(root).with_name(f".{Path(root).name}.set-up.manifests")
