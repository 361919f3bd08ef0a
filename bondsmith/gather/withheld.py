"""Reads a tester's folder of withheld tests as data, and writes nothing of it to git."""

import os
import posixpath
import re
import stat
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from bondsmith.base.files import MARKS_A_CACHE, is_real_folder
from bondsmith.base.text import storable
from bondsmith.facts.withheld import LeftFiles, WithheldFiles
from bondsmith.gates.repo_config import tree_of
from bondsmith.gather.sources import Sources, gathers
from bondsmith.gather.split import Suite
from bondsmith.git.gitdir import loose_object
from bondsmith.git.store import Store
from bondsmith.runners.paths import matches
from bondsmith.runners.registry import caches
from bondsmith.runners.tree import Tree, folder_of, parents

MAX_FILES = 200
MAX_BYTES = 2**20
MAX_DEPTH = 50
_OPENLY = "commit it with the other tests, or delete it"


def files_in(folder: Path) -> dict[str, bytes | None]:
    """Reads up to one file and one byte past the limits. It follows no link: None stands for what is no plain file.

    What a runner left there as it ran the tests is left out.
    """
    left_over = ("__pycache__/", ".DS_Store", *(each for each in caches() if not each.startswith("/")))

    def walk(inner: str) -> Iterator[tuple[str, bytes | None]]:
        try:
            names = sorted(os.listdir(folder / inner))
        except OSError:
            yield inner or ".", None
            return
        for path in () if inner and not set(names).isdisjoint(MARKS_A_CACHE) else (inner + name for name in names):
            if not is_real_folder(folder / path) or path.count("/") >= MAX_DEPTH:
                yield from () if matches(left_over, path) else [(path, _content(folder / path))]
            elif not matches(left_over, f"{path}/"):
                yield from walk(f"{path}/")

    return dict(each for each, _ in zip(walk(""), range(MAX_FILES + 1), strict=False)) if folder.is_dir() else {}


def _content(path: Path) -> bytes | None:
    try:
        if not stat.S_ISREG(path.lstat().st_mode):
            return None
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError:
        return None


def is_in_store(store: Store, content: bytes) -> bool:
    return store.has(loose_object("blob", content)[0])


@gathers(WithheldFiles)
def withheld_files(need: WithheldFiles, sources: Sources) -> LeftFiles:
    if not (folder := sources.withheld.get(need.repo)) or not (files := files_in(folder)):
        return LeftFiles()
    return Sorting(sources, need.repo, need.commit, files).sorted(must_be_unseen=True)


class Sorting:
    """Says which of some files may be added to a commit."""

    def __init__(self, sources: Sources, repo: str, commit: str, files: Mapping[str, bytes | None]) -> None:
        self._store, self._suite = sources.stores[repo], Suite(sources.scope.repos[repo].config)
        self._redactor, self._tree = sources.redactor(), tree_of(self._store, commit)
        self._files = {path: each for path, each in files.items() if each is None or each != self._tree.read(path)}

    def sorted(self, *, must_be_unseen: bool) -> LeftFiles:
        if len(self._files) > MAX_FILES:
            return LeftFiles(refused=(f"more than {MAX_FILES} files are withheld: keep only a few test files",))
        tests, data, refused = list[str](), list[str](), list[str]()
        for path, content in self._files.items():
            is_test = self._is_source(path) and not self._only_makes_a_package(path, content)
            fault = self._fault_of_path(path) or self._fault_of_content(path, content, is_test=is_test)
            if not fault and must_be_unseen and is_test and is_in_store(self._store, content or b""):
                fault = "is in git's objects, where the implementer could read it: use other inputs, and commit no copy"
            if fault:
                refused.append(f"{storable(self._redactor.text(repr(path)))} {fault}")
            else:
                (tests if is_test else data).append(path)
        if data and not (tests or refused) and all(each.suffixes for each in self._suite.runners.values()):
            refused.append(f"no runner collects {data[0]!r}: withhold a test that reads it, or delete it")
        return LeftFiles(tuple(tests), tuple(data), tuple(refused))

    def _is_source(self, path: str) -> bool:
        return bool(self._suite.readers(path))

    def _only_makes_a_package(self, path: str, content: bytes | None) -> bool:
        is_empty = posixpath.basename(path) == "__init__.py" and not (content or b"").strip()
        return is_empty and not self._tree.is_folder(folder_of(path))

    def _fault_of_path(self, path: str) -> str:
        config = tuple(pattern for runner in self._suite.runners.values() for pattern in runner.config_paths)
        if not path.isprintable() or "\\" in path or any(part.startswith(".") for part in path.split("/")):
            return "has a name that is hidden or not plain: rename it"
        if path in self._tree or self._tree.is_folder(path):
            return "is in the repo, and a withheld file may only be added: give it a name of its own"
        if file := next((each for each in parents(path) if each in self._tree), ""):
            return f"is under {file!r}, which is no folder of the repo: move it"
        if matches(config, path):
            return f"configures the runner, and so acts on other tests: {_OPENLY}"
        if not self._suite.is_test(path):
            return "is at no path that counts as tests: put it where the repo's tests are, and name it like them"
        return ""

    def _fault_of_content(self, path: str, content: bytes | None, *, is_test: bool) -> str:
        if content is None:
            return "is a link, or no readable file: write a plain file"
        if len(content) > MAX_BYTES:
            return f"is larger than {MAX_BYTES >> 20} MiB: make it smaller"
        if self._redactor.sure_secrets(content) or self._redactor.sure_secrets(path.encode()):
            return "holds a secret: take it out. A test can build a made-up key as it runs"
        readers = self._suite.readers(path) if is_test else []
        if any(re.search(runner.hooks, content.decode(errors="replace"), re.MULTILINE) for runner in readers):
            return f"has a hook that acts on other tests: {_OPENLY}"
        if readers and not any(runner.declared(path, self._with_files) for runner in readers):
            return f"has no test that a runner collects: {_OPENLY}"
        return ""

    @cached_property
    def _with_files(self) -> Tree:
        paths = dict.fromkeys((*self._tree.files, *self._files))
        return Tree(paths, lambda path: self._files.get(path) or self._tree.read(path), self._tree.is_link)
