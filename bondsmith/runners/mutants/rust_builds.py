"""How a Rust file is built: in which crate, under which `cfg`, and with which lints forbidden."""

import platform
import re
import sys
from collections.abc import Iterator
from functools import cached_property, lru_cache

from tree_sitter import Node

from bondsmith.runners.languages.rust.crates import MANIFEST, file_of
from bondsmith.runners.languages.rust.items import Item, item_at, items
from bondsmith.runners.languages.rust.targets import Place, Targets
from bondsmith.runners.mutants.rust_modules import Module
from bondsmith.runners.syntax import field, normalized
from bondsmith.runners.tables import TOML, Data, table
from bondsmith.runners.tree import Tree, join, parents

_THIS_MACHINE = {
    *("unix", "true", "debug_assertions", 'target_family="unix"', 'target_endian="little"', 'panic="unwind"'),
    'target_pointer_width="64"',
    f'target_os="{"macos" if sys.platform == "darwin" else sys.platform}"',
    f'target_arch="{platform.machine().replace("arm64", "aarch64")}"',
}
_KNOWN = re.compile(r"(windows|false|miri|doc|docsrs|target_(os|arch|family|endian|pointer_width)=.*)")
_WORDS = re.compile(r'\w+="[^"]*"|\w+\(?|\)')

targets_of = lru_cache(maxsize=2)(Targets)


class Build:
    def __init__(self, path: str, tree: Tree) -> None:
        self._path, self._tree, self._targets = path, tree, targets_of(tree)
        self._folder = next((each for each in parents(path) if join(each, MANIFEST) in tree), ".")
        self._manifest: Data = TOML.read(join(self._folder, MANIFEST), tree)
        self._places = [each for each in self._targets.places_of(path) if not each.is_for_tests]

    @property
    def is_for_tests(self) -> bool:
        return bool(self._targets.places_of(self._path)) and not self._places

    @property
    def is_in_a_macro_crate(self) -> bool:
        library = table(self._manifest, "lib")
        return bool(library.get("proc-macro") or library.get("proc_macro"))

    @cached_property
    def is_in_a_build_script(self) -> bool:
        script = join(self._folder, str(table(self._manifest, "package").get("build", "build.rs")))
        declared = (file_of(each, script, self._tree) for each in items(self._tree.source(script)))
        return not self._places and (self._path == script or self._path in declared)

    def module_of(self, node: Node) -> Module:
        """The module that a node is in. Where that is in doubt, one in which no name is the crate's."""
        inline = [field(each, "name") for each in ancestors(node) if each.type == "mod_item"][::-1]
        place = self._places[0].module if len(self._places) == 1 else ()
        return self._root.inner((*place, *inline), self._path) or Module(self._tree, "", None, None, is_2015=False)

    def is_optional(self, node: Node) -> bool:
        """Whether a plain build on this machine may lack it."""
        return self._is_file_optional or not self._is_built(node)

    def forbids(self, lint: str) -> bool:
        """Whether it may be an error to allow it."""
        return lint in _forbidden(self._tree)

    @cached_property
    def _root(self) -> Module:
        """Of a file that is in several crates, or in none, only the file's own names are known."""
        is_2015 = table(self._manifest, "package").get("edition", "2015") == "2015"
        root = self._places[0].target.root if len(self._places) == 1 else self._path
        return Module(self._tree, root, None, None, is_2015)

    @cached_property
    def _is_file_optional(self) -> bool:
        if self._places:
            return not any(map(self._is_always_built, self._places))
        # A macro such as `cfg_if!` may declare it. A file that nothing names is a mistake, and no option.
        stem = re.escape(re.sub(r"(/mod)?\.rs$", "", self._path).rpartition("/")[2])
        named = re.compile(rf"\bmod\s+(r#)?{stem}\s*;|\b{stem}(/mod)?\.rs\"")
        return any(named.search(self._tree.text(each)) for each in self._tree.under(self._folder, (".rs",)))

    def _is_always_built(self, place: Place) -> bool:
        target = place.target
        listed = self._manifest.get("bin") if target.kind == "bin" else None
        settings = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
        own = (each.get("required-features", ()) for each in settings if each.get("name") == target.name)
        needed = {str(name) for names in own if isinstance(names, list) for name in names}
        is_fuzzer = "cargo-fuzz" in table(self._manifest, "package", "metadata")
        if target.kind not in ("lib", "bin") or is_fuzzer or not needed <= self._features:
            return False
        return all(self._is_built(each.node) for each in self._declarations(place))

    def _declarations(self, place: Place) -> Iterator[Item]:
        """Yields the `mod` lines that lead to a file."""
        outer = (each for each in self._targets.places_in(place.target) if each.module != place.module)
        on_the_way = [each for each in outer if place.module[: len(each.module)] == each.module]
        files = {place.file, *(each.file for each in on_the_way)}
        for each in on_the_way:
            found = items(self._tree.source(each.file))
            lines = [item for item in found if file_of(item, each.file, self._tree) in files]
            yield from [item for item in lines if self._is_built(item.node)][:1] or lines

    def _is_built(self, node: Node) -> bool:
        around = (node, *ancestors(node))
        inner = (each for holder in around for each in holder.children if each.type == "inner_attribute_item")
        attributes = [normalized(each).replace(" ", "").replace("#!", "#") for each in inner]
        attributes += [attribute for each in around for attribute in item_at(each).attributes]
        return all(self._holds(iter(_WORDS.findall(each[2:]))) for each in attributes if each.startswith("#[cfg("))

    def _holds(self, words: Iterator[str], word: str = "") -> bool | None:
        """Reads one condition. None if that depends on the Gate's command."""
        word = word or next(words, ")")
        if word.endswith("("):
            values = {self._holds(words, each) for each in iter(lambda: next(words, ")"), ")")}
            deciding = word == "any("
            value = deciding if deciding in values else None if None in values else not deciding
            return value if value is None or word != "not(" else not value
        if word in _THIS_MACHINE or word in (f'feature="{each}"' for each in self._features):
            return True
        return False if word == "test" or _KNOWN.fullmatch(word) else None

    @cached_property
    def _features(self) -> set[str]:
        """Those that are on by default."""
        declared, found = table(self._manifest, "features"), ["default"]
        for name in found:
            more = declared.get(name)
            found += [each for each in map(str, more) if each not in found] if isinstance(more, list) else []
        return set(found)


def ancestors(node: Node) -> Iterator[Node]:
    """Yields them from the nearest to the root."""
    parent = node.parent
    while parent:
        yield parent
        parent = parent.parent


@lru_cache(maxsize=2)
def _forbidden(tree: Tree) -> frozenset[str]:
    """The lints that are forbidden anywhere in the tree, among other words."""
    code = (tree.source(each) for each in tree.under(".", (".rs",)))
    found = [each for source in code for each in re.findall(rb"\bforbid\s*\([^)]*", source)]
    settings = (tree.source(each) for name in (MANIFEST, "config.toml", "config") for each in tree.named(name))
    found += [each for source in settings for each in re.findall(rb".*(?:forbid|-F).*", source)]
    return frozenset(re.findall(r"\w+", b" ".join(found).decode(errors="replace").replace("-", "_")))
