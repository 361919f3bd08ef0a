"""Reads what a tree compiles for Python or Node to load: its sources, and the projects that say how to build them."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal, NamedTuple

from bondsmith.facts.results import within
from bondsmith.facts.scope import digest_of
from bondsmith.gates.repo_config import tree_of
from bondsmith.git.store import Store
from bondsmith.git.trees import SUBMODULE, files_named
from bondsmith.runners.paths import is_foreign
from bondsmith.runners.tables import TOML, table
from bondsmith.runners.tree import Tree, folder_of, join

_LANGUAGES = """
    c cc cpp cxx h hh hpp hxx inc inl ipp tcc def m mm s asm cu cuh pyx pxd pxi pyf f f77 f90 f95 i l y rs zig
"""
_CODE = frozenset(_LANGUAGES.split())
_TEMPLATES = ("in", "tp", "src", "tmpl")  # as in table.pxi.in
_BUILD_FILES = (
    *("/setup.py", "/meson.build", "/meson.options", "/meson_options.txt", "/CMakeLists.txt"),
    *("/Cargo.toml", "/Cargo.lock", ".cmake", ".gyp", ".gypi"),
)
_BUILD_TABLES = (
    ("build-system",),
    *(("tool", name) for name in ("maturin", "scikit-build", "meson-python", "cython", "setuptools-rust")),
    *(("tool", "setuptools", "ext-modules"), ("tool", "poetry", "build"), ("tool", "hatch", "build")),
)
_IN_SETUP_PY = re.compile(r"ext_modules|rust_extensions|cffi_modules|skbuild")
_IN_PYPROJECT = re.compile(r"maturin|scikit.build|mesonpy|setuptools.rust|ext-modules|cython|mypyc|pybind11", re.I)


class NativeProject(NamedTuple):
    folder: str
    kind: Literal["python", "gyp", "napi"]


@dataclass(frozen=True)
class Native:
    projects: tuple[NativeProject, ...]
    sources: Mapping[str, str]  # the blob of each, build files included
    settings: Mapping[str, str]  # for each project's pyproject.toml, its `build_settings`
    has_code: bool  # if not, a project can only compile Python files, as mypyc does

    def digest(self, folder: str = ".") -> str:
        files = (*self.sources.items(), *self.settings.items())
        return digest_of([each for each in files if within(each[0], folder)], 32)


def is_source(path: str) -> bool:
    return _is_code(path) or _is_build_file(path)


def _bears_on_builds(name: str) -> bool:
    return is_source(name) or name in ("pyproject.toml", "package.json")


def _is_code(path: str) -> bool:
    stem, dot, suffix = path.rpartition(".")
    return bool(dot) and (suffix.lower() in _CODE or (suffix in _TEMPLATES and _is_code(stem)))


def _is_build_file(path: str) -> bool:
    return f"/{path}".endswith(_BUILD_FILES)


def build_settings(pyproject: bytes) -> str:
    """Returns the part of the file that bears on a build. The rest changes often, and is no reason to build again."""
    data = TOML.load(pyproject) or {}
    return repr({key: value for key in _BUILD_TABLES if (value := table(data, *key[:-1]).get(key[-1]))})


def native_of(store: Store, commit: str) -> Native:
    return _native(store, store.tree(commit))


@lru_cache(16)
def _native(store: Store, oid: str) -> Native:
    files = files_named(store.objects, oid, _bears_on_builds)
    tree = Tree(files, partial(store.read, oid))
    sources = {path: entry.oid for path, entry in files.items() if entry.mode != SUBMODULE and is_source(path)}
    has_code = any(map(_is_code, sources))
    projects = tuple(sorted(set(_projects(tree, has_code))))
    manifests = (join(each.folder, "pyproject.toml") for each in projects if each.kind == "python")
    return Native(projects, sources, {path: build_settings(tree.source(path)) for path in manifests}, has_code)


def _projects(tree: Tree, has_code: bool) -> Iterator[NativeProject]:
    def declaring(name: str, sign: re.Pattern[str]) -> list[str]:
        return [folder_of(path) for path in tree.named(name) if not is_foreign(path) and sign.search(tree.text(path))]

    for folder in declaring("setup.py", _IN_SETUP_PY):
        yield NativeProject(folder, "python")
    for folder in declaring("pyproject.toml", _IN_PYPROJECT):
        if _IN_PYPROJECT.search(build_settings(tree.source(join(folder, "pyproject.toml")))):
            yield NativeProject(folder, "python")
    if has_code:
        yield from (NativeProject(folder, "gyp") for folder in declaring("binding.gyp", re.compile("targets")))
        yield from (NativeProject(folder, "napi") for folder in declaring("package.json", re.compile(r"\bnapi build")))


def is_named(store: Store, commit: str, built: str) -> bool:
    """Whether a tree has a source of a compiled file's name, or a build file that names it."""
    tree, native = tree_of(store, commit), native_of(store, commit)
    stem = posixpath.basename(built).partition(".")[0]
    names = {stem, stem.removeprefix("lib")}
    if any(posixpath.basename(path).partition(".")[0] in names for path in native.sources):
        return True
    files = (*filter(_is_build_file, native.sources), *native.settings, *tree.named("Makefile"))
    return any(re.search(rf"\b{re.escape(stem)}\b", tree.text(path)) for path in files)
