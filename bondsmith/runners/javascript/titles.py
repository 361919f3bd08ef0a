"""Titles that are computed as the tests run, and the reported titles that they can stand for."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Title:
    ANY_SUITES: ClassVar["Title"]

    name: str
    pieces: tuple[str | None, ...]  # None stands for any text


Title.ANY_SUITES = Title("", (None,))


@dataclass(frozen=True)
class Pattern:
    """Literal chunks, with any text between them."""

    chunks: tuple[str, ...]

    @classmethod
    def of(cls, titles: Iterable[Title], joiner: str) -> "Pattern":
        chunks = [""]
        for title in titles:
            for piece in (*title.pieces, "" if title is Title.ANY_SUITES else joiner):
                if piece is None:
                    chunks.append("")
                else:
                    chunks[-1] += piece
        return cls((*chunks[:-1], chunks[-1].removesuffix(joiner)))

    @property
    def weight(self) -> int:
        return sum(map(len, self.chunks))

    def matches(self, text: str) -> bool:
        if len(self.chunks) == 1:
            return text == self.chunks[0]
        first, *middle, last = self.chunks
        position = len(first)
        for chunk in middle:
            if (found := text.find(chunk, position)) < 0:
                return False
            position = found + len(chunk)
        return text.startswith(first) and text.endswith(last) and position <= len(text) - len(last)
