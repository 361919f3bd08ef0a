"""Whose turn it is: the owner that holds the fewest slots, and among those the one that was served longest ago."""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import Generic

from bondsmith.hosts.port import T


class FairQueue(Generic[T]):
    def __init__(self) -> None:
        self._waiting: dict[str, dict[T, None]] = {}  # each an ordered set
        self._held: Counter[str] = Counter()
        self._served: Counter[str] = Counter()
        self._clock = itertools.count(1)

    def join(self, owner: str, waiter: T) -> None:
        self._waiting.setdefault(owner, {})[waiter] = None

    def leave(self, owner: str, waiter: T) -> None:
        self._waiting.get(owner, {}).pop(waiter, None)
        if not self._waiting.get(owner):
            self._waiting.pop(owner, None)

    def serve(self, owner: str, waiter: T) -> None:
        self.leave(owner, waiter)
        self._held[owner] += 1
        self._served[owner] = next(self._clock)

    def give_back(self, owner: str) -> None:
        self._held[owner] -= 1

    def __iter__(self) -> Iterator[T]:
        for owner in sorted(self._waiting, key=lambda owner: (self._held[owner], self._served[owner])):
            yield from self._waiting[owner]
