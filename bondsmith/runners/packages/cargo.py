"""Cargo: a config file above the tree patches each library's source.

Cargo passes over a patch whose version does not fit. So where the tree's is not the one that the consumer asks for or
has locked, the patch is a crate of that version which exports all of the tree's.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence

from bondsmith.runners.packages.port import (
    CARGO_FOLDER,
    Ecosystem,
    Package,
    Requirement,
    Site,
    Source,
    Wiring,
    folders_with,
)
from bondsmith.runners.script import shim_text
from bondsmith.runners.tables import TOML, Data, table
from bondsmith.runners.tree import Tree, join, parents, relative

MANIFEST = "Cargo.toml"
_SECTIONS = ("dependencies", "build-dependencies", "dev-dependencies")
Version = tuple[int, ...]


class Cargo(Ecosystem):
    name = "cargo"

    def packages(self, tree: Tree) -> Iterable[Package]:
        names = {folder: str(table(data, "package").get("name", "")) for folder, data in _manifests(tree).items()}
        return [Package(self.name, name, f) for f, name in names.items() if re.fullmatch(r"[\w-]+", name)]

    def requirements(self, tree: Tree) -> Iterable[Requirement]:
        for section, name, _ in _required(tree):
            yield Requirement(self.name, name, "tests" if section == "dev-dependencies" else "code")

    def wiring(self, consumer: Site, sources: Sequence[Source]) -> Wiring:
        by_name, patches, files = {each.package.name: each for each in sources}, dict[str, Data](), dict[str, str]()
        trees = dict.fromkeys((consumer.tree, *(each.site.tree for each in sources)))
        for _, name, wanted in (each for tree in trees for each in _required(tree)):
            if name not in by_name or "path" in wanted or wanted.get("workspace"):
                continue
            source, origin = by_name[name], str(wanted.get("git") or wanted.get("registry") or "crates-io")
            folder, own = source.folder, _version_of(source)
            version = _version_for(str(wanted.get("version", "*")), [*_locked(consumer.tree, name), own])
            if version != own:
                folder = join(consumer.kept, "crates", f"{name}-{version}")
                files |= _as_version(source, version, folder)
            key = f"{name}-{re.sub(r'[^0-9A-Za-z]', '-', version)}"
            patches.setdefault(origin, {})[key] = {"package": name, "path": folder}
        if not patches:
            return Wiring()
        names = "|".join(sorted({each["package"] for patch in patches.values() for each in patch.values()}))
        programs = join(consumer.kept, "bin")
        way = shlex.quote(relative(consumer.folder, programs))
        files[join(programs, "cargo")] = f"#!/bin/sh\nlibraries='{names}' way={way}\n{shim_text('cargo_used.sh')}"
        return Wiring(
            files | {f"{CARGO_FOLDER}/config.toml": TOML.dump({"patch": patches})}, first_on={"PATH": programs}
        )


def _manifests(tree: Tree) -> dict[str, Data]:
    return {folder: TOML.read(join(folder, MANIFEST), tree) for folder in folders_with(tree, MANIFEST)}


def _required(tree: Tree) -> Iterator[tuple[str, str, Data]]:
    """Yields the section of each dependency, its package's name, and what is asked of it."""
    for data in _manifests(tree).values():
        for holder in (data, table(data, "workspace"), *table(data, "target").values()):
            for section, alias, wanted in ((s, *each) for s in _SECTIONS for each in table(holder, s).items()):
                wanted = wanted if isinstance(wanted, dict) else {"version": wanted}
                yield section, str(wanted.get("package", alias)), wanted


def _version_of(source: Source) -> str:
    manifests, folder = _manifests(source.site.tree), source.package.folder
    own = table(manifests, folder, "package").get("version", "0.0.0")
    inherited = (table(manifests, each, "workspace", "package").get("version") for each in (folder, *parents(folder)))
    return next((each for each in (own, *inherited) if isinstance(each, str)), "0.0.0")


def _locked(tree: Tree, name: str) -> Iterator[str]:
    for folder in folders_with(tree, "Cargo.lock"):
        yield from re.findall(rf'name = "{name}"\s+version = "([^"]+)"', tree.text(join(folder, "Cargo.lock")))


def _version_for(wanted: str, known: Sequence[str]) -> str:
    """Returns the first known version that fits a requirement, or else the least that does."""
    bounds = re.findall(r"([<>=^~]*)\s*(\d[\w.*+-]*)", wanted)
    least = "0.0.0"
    for sign, text in bounds:
        if not sign.startswith("<"):
            parts = _numbers(text)
            parts = (*parts[:-1], parts[-1] + 1) if sign == ">" else parts
            least = text if "-" in text else ".".join(map(str, (*parts, 0, 0)[:3]))
    return next((each for each in known if all(_fits(each, *bound) for bound in bounds)), least)


def _numbers(version: str) -> Version:
    return tuple(map(int, re.findall(r"\d+", re.split("[-+]", version)[0])))


def _fits(version: str, sign: str, text: str) -> bool:
    if "-" in version:
        return version == text and sign not in ("<", ">")
    own, bound = _numbers(version), _numbers(text)
    same = own[: len(bound)]
    if sign in ("<", "<=", ">", ">="):
        return "=" in sign if same == bound else (same < bound) == sign.startswith("<")
    if sign == "=" or "*" in text:
        return same == bound
    fixed = 2 if sign == "~" else next((at + 1 for at, part in enumerate(bound) if part), len(bound))
    return same >= bound and same[:fixed] == bound[:fixed]


def _as_version(source: Source, version: str, folder: str) -> dict[str, str]:
    data, name = TOML.read(join(source.package.folder, MANIFEST), source.site.tree), source.package.name
    features = table(data, "features")
    optional = [alias for alias in table(data, "dependencies") if table(data, "dependencies", alias).get("optional")]
    implied = [alias for alias in optional if f"'dep:{alias}'" not in str(features)]
    real = {"package": name, "path": relative(source.folder, folder), "default-features": False}
    manifest = {
        "package": {"name": name, "version": version, "edition": "2018"},
        "lib": {"name": table(data, "lib").get("name", name.replace("-", "_")), "path": "lib.rs"},
        "dependencies": {"from_tree": real},
        "features": {each: [f"from_tree/{each}"] for each in (*features, *implied)},
    }
    code = "#![no_std]\n#![allow(unused_imports)]\npub use from_tree::*;\n"
    return {join(folder, MANIFEST): TOML.dump(manifest), join(folder, "lib.rs"): code}
