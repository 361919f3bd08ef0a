"""Finds the code that imports, embeds or reads a file. Only files whose bytes name it are parsed."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from bondsmith.facts.results import within
from bondsmith.runners.kinds.other_languages import is_code
from bondsmith.runners.kinds.outline import Name, Text
from bondsmith.runners.kinds.places import Places
from bondsmith.runners.kinds.program import Program, reader_of
from bondsmith.runners.languages import go
from bondsmith.runners.tree import folder_of, join, parents

_IMPORTS = re.compile(
    rb"""^[ \t]*(?:(?:import|from|pub|use|mod|export|\} from) .*|#\[path.*|(?:\w+ )?".*"\r?$)"""
    rb"|(?:require|import|import_module)\(.*",
    re.M,
)
_READS_FILES = re.compile(
    r"(?i)open|read_?(file|text|bytes|dir|to_string)|include|Path|\bjoin\(|glob|listdir|walk|loader|resource"
    r"|__dirname|import\.meta|load\w*\(|import_module|subprocess|spawn|exec|\bimport\b.*['\"]|require\("
)
_BUILDS_A_PATH = re.compile(
    r"__file__|__dirname|import\.meta|CARGO_MANIFEST_DIR|import_module|(?i:\b\w*(path|dir|root|base|here|parents?)\W* /"
    r" |(list|read|scan|include)_?dir|glob\w*\(|walk\w*\(|DirFS|Loader\(|\bPath\(|path\.(join|resolve)\("
    r"|open\(|readFile)"
)
# A string that may be a path, with the strings that are joined to it, as in `"docs" / "a.md"`.
_PATH = re.compile(r"""["'`][^\s"'`:]+["'`](?:\s*[,/]\s*f?["'](?!r[bt]?["']|utf)[^\s"':]+["'])*""")
# The files that start a program or install it, and are no source that a Reader knows.
_STARTS = re.compile(
    r"(.*/)?((Docker|Container|Proc)file.*|.*\.(Dockerfile|service|html)|action\.ya?ml|manifest\.json"
    r"|(docker-)?compose.*\.ya?ml|(.*entrypoint.*|start|run)\.sh|bin/[\w-]+(\.sh)?)"
)
_DECLARES = ("pyproject.toml", "setup.cfg", "setup.py")
_COMPUTED = re.compile(r"\$?\{[^}]*\}|%[sdv]|\$\w+")


class Mention(NamedTuple):
    file: str
    line: str
    names: list[str]  # the parts of the path, each of which may be a glob


class Uses:
    def __init__(self, program: Program, is_test: Callable[[str], bool]) -> None:
        self._program, self._tree, self._is_test = program, program.tree, is_test
        self.places = Places(program.tree)

    def ships(self, path: str) -> bool:
        return not (self._is_test(path) or self.places.of(path))

    def importers(self, path: str) -> Iterator[str]:
        """Yields the source files that import one, whether or not they ship."""
        module = folder_of(path) if path.endswith(".go") else path
        reader = reader_of(path)
        for each in self._having(_module_name(module), self._code):
            if each != path and reader in (None, reader_of(each)) and module in self._program.loads(each):
                yield each

    def user(self, path: str) -> str | None:
        """Returns a shipped file that uses this one, at first hand or through others that do not ship."""
        seen, waiting = {path}, [path]
        while waiting:
            used = waiting.pop()
            importers = [each for each in self.importers(used) if each not in seen] if self._is_named(used) else []
            if found := next(filter(self.ships, [*importers, *self._readers(used)]), None):
                return found
            seen.update(importers)
            waiting += importers
        return None

    def user_of_type(self, name: str) -> str | None:
        """Returns a shipped file that uses a type as a value, as `isinstance` does."""
        for path in self._having(name, self._shipped):
            definitions = outline.code.values() if (outline := self._program.outline(path)) else ()
            if any(isinstance(word, Name) and name in word.parts for each in definitions for word in each.words):
                return path
        return None

    def namer(self, path: str, name: str) -> str | None:
        """Returns a file that has a Python module's dotted name, as entry points and Django's settings do.

        With a `name`, only that member of the module counts.
        """
        module, member = re.escape(dotted_name(path)), name or r"\w+"
        rest = rf"\.{name}" if name else r"(\.\w+)*"
        in_a_string = rf"""|["']{module}{rest}["']""" if name or "." in dotted_name(path) else ""
        wanted = re.compile(rf"(?<![\w.`]){module}:{member}\b{in_a_string}")
        manifests = (each for manifest in _DECLARES for each in self._tree.named(manifest))
        candidates = self._having(dotted_name(path), [*manifests, *self._starters, *self._shipped])
        return next((each for each in candidates if wanted.search(self._tree.text(each))), None)

    @cached_property
    def _starters(self) -> list[str]:
        return [path for path in self._tree.files if _STARTS.fullmatch(path) and self.ships(path)]

    def _starts(self, starter: str, path: str) -> bool:
        inside = path.removeprefix(f"{folder_of(starter)}/")
        names = [inside, *([dotted_name(inside)] if path.endswith(".py") else [])]
        lines = (line for line in self._tree.text(starter).splitlines() if not line.lstrip().startswith("#"))
        wanted = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, names))})(?![\w./-])")
        return "/" in inside and any(map(wanted.search, lines))

    @cached_property
    def _code(self) -> list[str]:
        return [path for path in self._tree.files if reader_of(path) or is_code(path)]

    @cached_property
    def _shipped(self) -> list[str]:
        return [path for path in self._code if self.ships(path) and path.rpartition("/")[2] != "setup.py"]

    def _having(self, word: str, paths: list[str]) -> Iterator[str]:
        wanted = word.encode(errors="replace")
        return (path for path in paths if wanted in self._tree.source(path))

    def _is_named(self, path: str) -> bool:
        """Whether an import in shipped code has the name of this file, or of a folder that has no shipped code."""
        folders = (each for each in parents(path) if each not in self._shipped_folders)
        words = (set(re.findall(r"\w+", _module_name(each))) for each in (path, *folders))
        return not path.endswith("_test.go") and any(each <= self._imported_words for each in words)

    @cached_property
    def _shipped_folders(self) -> set[str]:
        return {".", *(folder for path in self._shipped for folder in parents(path))}

    @cached_property
    def _imported_words(self) -> set[str]:
        lines = b"\n".join(line for path in self._shipped for line in _IMPORTS.findall(self._tree.source(path)))
        return set(re.findall(r"\w+", lines.decode(errors="replace")))

    def _readers(self, path: str) -> Iterator[str]:
        """Yields the shipped files that link to a file, embed it, start it, or name it or its folder as a path."""
        yield from (link for link, target in self._links.items() if within(path, target))
        yield from (each for each, embedded in self._embedded.items() if path in embedded)
        if (reader_of(path) or is_code(path)) and not (self._is_test(path) or path.endswith("__init__.py")):
            yield from (each for each in self._having(_module_name(path), self._starters) if self._starts(each, path))
        parts = path.split("/")
        for start, first in enumerate(parts):
            mentions = (each for each in self._mentions.get(first, ()) if self._leads_to(each, path, parts[start:]))
            yield from (each.file for each in mentions if self._is_in_code(each))

    def _leads_to(self, mention: Mention, path: str, parts: list[str]) -> bool:
        """A folder's name is an ordinary word too, so it counts only on a line that builds a path."""
        names = mention.names
        if not all(map(fnmatchcase, parts, names)):
            return False
        if len(names) >= len(parts) and "." in parts[-1]:
            return not (self._is_test(path) and len(parts) == 1)  # a fixture is named like the files that users have
        folder = path.removesuffix("/".join(parts)) + "/".join(parts[: len(names)])
        is_whole_package = folder in self._shipped_folders or self._is_test(path)
        return not is_whole_package and bool(_BUILDS_A_PATH.search(mention.line))

    def _is_in_code(self, mention: Mention) -> bool:
        """Whether it is in a string, and not in a comment or a docstring."""
        if not (outline := self._program.outline(mention.file)):
            return not re.match(r"\s*(//|/?\*|#(?!include))", mention.line)
        strings = [word.value for each in outline.code.values() for word in each.words if isinstance(word, Text)]
        strings += (each.module for each in outline.imports.values())  # a bundler imports any file, as with `?raw`
        return any(mention.names[0] in _names(each) for each in strings)

    @cached_property
    def _mentions(self) -> dict[str, list[Mention]]:
        """The paths in shipped files that read files, by their first part."""
        found = defaultdict[str, list[Mention]](list)
        parts = {part for path in self._tree.files for part in path.split("/")}
        for path in self._shipped:
            source = self._tree.text(path)
            for match in _PATH.finditer(source):
                names = _names(re.sub(r"""["']\s*[,/]\s*f?["']""", "/", match[0])[1:-1])
                for start in (at for at, name in enumerate(names[:2]) if name in parts and names[:at] in ([], ["*"])):
                    line = source[source.rfind("\n", 0, match.start()) + 1 : match.end()]
                    found[names[start]] += [Mention(path, line, names[start:])] if _READS_FILES.search(source) else []
        return found

    @cached_property
    def _links(self) -> dict[str, str]:
        links = (path for path in self._tree.files if self._tree.is_link(path) and self.ships(path))
        return {path: join(folder_of(path), self._tree.text(path)) for path in links}

    @cached_property
    def _embedded(self) -> dict[str, frozenset[str]]:
        return {path: frozenset(go.embedded(path, self._tree)) for path in self._having("//go:embed", self._shipped)}


def _module_name(path: str) -> str:
    """Returns the word that an import of a file or folder has in it."""
    name = re.sub(r"(^|/)(index|__init__|mod)\.\w+$", "", path).rpartition("/")[2]
    return name.rpartition(".")[0] if reader_of(name) or name.endswith(".json") else name.strip(".")


def dotted_name(path: str) -> str:
    return path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _names(string: str) -> list[str]:
    if re.fullmatch(r"(\w+\.)+(\{.*\}|%s)?", string):  # a package, for a module whose name is computed
        string = string.replace(".", "/")
    return [each for each in re.split(r"[/\\]", _COMPUTED.sub("*", string.partition("?")[0])) if each.strip(".")]
