"""Counts what Workers spend while they run, so that those that run side by side keep to their budgets together."""

from collections.abc import Iterator
from contextlib import contextmanager

from bondsmith.config.budget import Budget, Spent
from bondsmith.workers.assignment import Assignment


class Meter:
    """What one Worker has spent so far, over all its sessions."""

    def __init__(self, assignment: Assignment) -> None:
        self._attempt, self._budget, self._shared = assignment.folder, assignment.budget, assignment.feature_budget
        self.spent = Spent()
        self.peers = [self]  # the Feature's Workers whose spending the Driver had not counted when this one began

    @property
    def left(self) -> Budget:
        of_attempt = sum((each.spent for each in self.peers if each._attempt == self._attempt), Spent())
        of_feature = sum((each.spent for each in self.peers), Spent())
        return self._budget.less(of_attempt).within(self._shared.less(of_feature))

    @property
    def used_up(self) -> str:
        """Why the Worker must stop; empty while it may go on."""
        left = self.left
        if left.usd != 0 and left.tokens != 0:
            return ""
        return f"was stopped: its budget in {'dollars' if left.usd == 0 else 'tokens'} is used up"


class Meters:
    def __init__(self) -> None:
        self._running: dict[Meter, str] = {}  # with its Feature

    @contextmanager
    def running(self, assignment: Assignment) -> Iterator[Meter]:
        meter = Meter(assignment)
        for peer in (each for each, feature in self._running.items() if feature == assignment.feature):
            peer.peers.append(meter)
            meter.peers.append(peer)
        self._running[meter] = assignment.feature
        try:
            yield meter
        finally:
            del self._running[meter]
            meter.peers.clear()
