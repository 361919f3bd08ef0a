"""Python source as a syntax tree, with places in bytes."""

import ast
import codecs
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef


class Source:
    def __init__(self, content: bytes) -> None:
        self.content = content
        try:
            with warnings.catch_warnings(action="ignore"):
                self.module = ast.parse(content)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            self.module = ast.Module(body=[], type_ignores=[])

    def span(self, node: ast.stmt | ast.expr) -> tuple[int, int]:
        end = self.line_start(node.end_lineno or node.lineno) + (node.end_col_offset or 0)
        return self.line_start(node.lineno) + node.col_offset, end

    def line_start(self, line: int) -> int:
        return self._starts[min(line, len(self._starts)) - 1]

    @cached_property
    def _starts(self) -> list[int]:
        starts = list(accumulate(map(len, self.content.splitlines(keepends=True)), initial=0))
        return [len(codecs.BOM_UTF8), *starts[1:]] if self.content.startswith(codecs.BOM_UTF8) else starts

    @cached_property
    def mentioned(self) -> frozenset[str]:
        """The names that the source reads, and does not only define."""
        return frozenset(
            node.id if isinstance(node, ast.Name) else node.attr
            for node in ast.walk(self.module)
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)
        )

    @cached_property
    def constants(self) -> dict[str, ast.expr]:
        """The module's names that are assigned only once, with their values."""
        names = (node for node in ast.walk(self.module) if isinstance(node, ast.Name))
        stores = Counter(node.id for node in names if not isinstance(node.ctx, ast.Load))
        found = {}
        for statement in self.module.body:
            match statement:
                case (
                    ast.Assign(targets=[ast.Name(id=name)], value=value)
                    | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
                ) if stores[name] == 1:
                    found[name] = value
        return found


@lru_cache(maxsize=256)
def parse(content: bytes) -> Source:
    return Source(content)


def blocks(body: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    """The lists of statements in one scope: its own, and those under `if`, `try`, `with` and loops."""
    yield body
    for statement in body:
        if not isinstance(statement, Definition):
            holders = [statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
            for holder in holders:
                for part in ("body", "orelse", "finalbody"):
                    if inner := getattr(holder, part, None):
                        yield from blocks(inner)


def definitions(body: list[ast.stmt]) -> Iterator[Definition]:
    return (statement for block in blocks(body) for statement in block if isinstance(statement, Definition))


def docstring(owner: Definition | ast.Module) -> ast.Constant | None:
    match owner.body:
        case [ast.Expr(value=ast.Constant(value=str()) as found), *_]:
            return found
    return None


def plain(nodes: Iterable[ast.AST]) -> str:
    """Without comments, and in one layout."""
    try:
        return "\n".join(map(ast.unparse, nodes))
    except (RecursionError, ValueError):
        return ""
