"""Vitest, with its parts of files that are otherwise code: `test` in a Vite config, and `if (import.meta.vitest)`."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from tree_sitter import Node

from bondsmith.runners.languages.javascript.packages import Tool
from bondsmith.runners.languages.javascript.runner import JavaScriptRunner, sources
from bondsmith.runners.languages.javascript.source import parse
from bondsmith.runners.port import Regions
from bondsmith.runners.script import Script
from bondsmith.runners.syntax import appended, edited, field, normalized, parts, text, walk
from bondsmith.runners.tree import Tree

IN_SOURCE = "import.meta.vitest"
_HOISTED = re.compile(r"\bvar\s|\b(mock|unmock|hoisted)\s*[(<]")
_OF_TYPES = re.compile(r"\.(test|spec)-d\.")


@dataclass(frozen=True)
class InSource:
    path: str

    def tests(self, source: bytes | None) -> str:
        return normalized(*self._blocks(source))

    def blend(self, code: bytes | None, tests: bytes | None) -> bytes | None:
        if self.tests(code) == self.tests(tests):
            return code
        bare = edited(code or b"", ((*block.byte_range, "") for block in self._blocks(code)))
        return appended(bare, "\n".join(map(text, self._blocks(tests))))

    def reach_importers(self, source: bytes | None) -> bool:
        """Whether a block has a say where the file is only imported: it runs there too, or part of it is hoisted."""
        return any(
            field(block, "condition") != f"({IN_SOURCE})" or field(block, "alternative") or _HOISTED.search(text(block))
            for block in self._blocks(source)
        )

    def _blocks(self, source: bytes | None) -> list[Node]:
        statements = parts(parse(self.path, source)) if source and IN_SOURCE.encode() in source else []
        return [each for each in statements if each.type == "if_statement" and IN_SOURCE in field(each, "condition")]


@dataclass(frozen=True)
class ViteConfig:
    path: str

    def tests(self, source: bytes | None) -> str:
        return normalized(self._setting(source))

    def blend(self, code: bytes | None, tests: bytes | None) -> bytes | None:
        ours, theirs = self._setting(code), self._setting(tests)
        if normalized(ours) == normalized(theirs):
            return code
        if not code or not (config := self._config(code)):
            return tests
        if ours:
            return edited(code, [(*ours.byte_range, text(theirs) or "test: {}")])
        return edited(code, [(config.start_byte + 1, config.start_byte + 1, f"{text(theirs)},")])

    def _setting(self, source: bytes | None) -> Node | None:
        return next((pair for pair in parts(self._config(source)) if field(pair, "key").strip("'\"") == "test"), None)

    def _config(self, source: bytes | None) -> Node | None:
        """The outermost object that has a `test`, or else the last one."""
        nodes = walk(parse(self.path, source or b""), lambda node: node.type != "object")
        objects = [node for node in nodes if node.type == "object"]
        with_test = (each for each in objects if any(field(pair, "key").strip("'\"") == "test" for pair in parts(each)))
        return next(with_test, objects[-1] if objects else None)


class Vitest(JavaScriptRunner):
    name = "vitest"
    command = r"(?<![\w.@-])vitest(?![\w-])"
    # A script that hides the runner behind another program may well let a spec file hold only shared cases.
    tool = Tool(10, name, command, "vitest", "vitest run --passWithNoTests")
    test_paths = (*JavaScriptRunner.test_paths, *sources("vitest[-.]*setup*", "setup-vitest", "setupVitest"))
    config_paths = ("vitest.config.*", "vitest.*.config.*", "vitest.workspace.*", "vitest.projects.*")
    dropped_variables = (*JavaScriptRunner.dropped_variables, "UPDATE_SNAPSHOT", "VITEST", "VITEST_MODE")
    narrows = lists = True
    standalone_test = "import { test as tTOKEN } from 'vitest'; tTOKENCALL"
    junit_names_files = True

    def regions(self, path: str, tree: Tree) -> Regions | None:
        if not path.endswith(self.suffixes):
            return super().regions(path, tree)
        if path.rpartition("/")[2].startswith("vite.config."):
            return ViteConfig(path)
        return InSource(path) if IN_SOURCE.encode() in tree.source(path) else None

    def neighbours(self, files: Collection[str], old: Tree, new: Tree) -> Iterable[str]:
        """The tests of types: the compiler reads them with all other files, and any may declare what they see."""
        return [path for path in new.under(self.gate.cwd, self.suffixes) if _OF_TYPES.search(path)] if files else ()

    def users_of(self, path: str, old: Tree, new: Tree) -> Iterable[str] | None:
        regions = self.regions(path, new) or self.regions(path, old)
        if self.is_test(path) or not isinstance(regions, InSource):
            return super().users_of(path, old, new)
        return None if any(regions.reach_importers(tree.read(path)) for tree in (old, new)) else (path,)

    def _prepare(self, script: Script) -> None:
        super()._prepare(script)
        script.carry("javascript_vitest_files.cjs", "vitest_files.cjs")
        script.carry("javascript_preload.cjs", "preload.cjs")
        script.carry("javascript_vitest.cjs", "reporter.cjs")
        self._start_every_node_with(script)


RUNNER = Vitest
