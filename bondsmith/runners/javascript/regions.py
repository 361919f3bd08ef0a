"""Vitest's parts of files that are otherwise code: `test` in a Vite config, and `if (import.meta.vitest)`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from bondsmith.runners.edits import appended, edited
from bondsmith.runners.javascript.syntax import parse
from bondsmith.runners.syntax import field, parts, plain, text, walk

if TYPE_CHECKING:
    from tree_sitter import Node

IN_SOURCE = "import.meta.vitest"


@dataclass(frozen=True)
class InSource:
    path: str

    def tests(self, source: bytes | None) -> str:
        return plain(*self._blocks(source))

    def blend(self, code: bytes | None, tests: bytes | None) -> bytes | None:
        if self.tests(code) == self.tests(tests):
            return code
        bare = edited(code or b"", ((block.start_byte, block.end_byte, "") for block in self._blocks(code)))
        return appended(bare, "\n".join(map(text, self._blocks(tests))))

    def _blocks(self, source: bytes | None) -> list[Node]:
        statements = parts(parse(self.path, source)) if source and IN_SOURCE.encode() in source else []
        return [each for each in statements if each.type == "if_statement" and IN_SOURCE in field(each, "condition")]


@dataclass(frozen=True)
class ViteConfig:
    path: str

    def tests(self, source: bytes | None) -> str:
        return plain(self._setting(source))

    def blend(self, code: bytes | None, tests: bytes | None) -> bytes | None:
        ours, theirs = self._setting(code), self._setting(tests)
        if plain(ours) == plain(theirs):
            return code
        if not code or not (config := self._config(code)):
            return tests
        if ours:
            return edited(code, [(ours.start_byte, ours.end_byte, text(theirs) or "test: {}")])
        return edited(code, [(config.start_byte + 1, config.start_byte + 1, f"{text(theirs)},")])

    def _setting(self, source: bytes | None) -> Node | None:
        return next((pair for pair in parts(self._config(source)) if field(pair, "key").strip("'\"") == "test"), None)

    def _config(self, source: bytes | None) -> Node | None:
        """The outermost object that has a `test`, or else the last one."""
        nodes = walk(parse(self.path, source or b""), lambda node: node.type != "object")
        objects = [node for node in nodes if node.type == "object"]
        with_test = (each for each in objects if any(field(pair, "key").strip("'\"") == "test" for pair in parts(each)))
        return next(with_test, objects[-1] if objects else None)
