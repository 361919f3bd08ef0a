"""The part of a long list that a visit's search and page number ask for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from bondsmith.ui.pages.page import PageRequest

T = TypeVar("T")


@dataclass(frozen=True)
class Listing(Generic[T]):
    shown: list[T]
    skipped: int
    matching: int
    number: int  # of the page, from 1

    @property
    def has_more(self) -> bool:
        return self.skipped + len(self.shown) < self.matching


def listing(visit: PageRequest, things: Iterable[T], text_of: Callable[[T], str], size: int = 200) -> Listing[T]:
    """A thing matches if its text has every word of the search."""
    words, number = visit.query.get("q", "").casefold().split(), visit.number("page", least=1)
    shown, matching, skipped = [], 0, (number - 1) * size
    for thing in things:
        if not words or all(map(text_of(thing).casefold().__contains__, words)):
            shown += [thing] if skipped <= matching < skipped + size else []
            matching += 1
    return Listing(shown, skipped, matching, number)
