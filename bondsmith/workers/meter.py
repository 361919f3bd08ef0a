"""Counts what Workers spend while they run, so that those that run side by side keep to their budgets together."""

from collections.abc import Iterator
from contextlib import contextmanager

from bondsmith.config.budget import Budget, Spent
from bondsmith.workers.assignment import Assignment


class Meter:
    """What one Worker has spent so far, over all its sessions."""

    def __init__(self, assignment: Assignment) -> None:
        self._attempt, self._budget, self._shared = assignment.folder, assignment.budget, assignment.feature_budget
        self._feature, self.spent = assignment.feature, Spent()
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

    @contextmanager
    def among(self, running: set["Meter"]) -> Iterator["Meter"]:
        """Joins the meters of the running Workers, and shares the budgets with those of the same Feature."""
        for peer in (each for each in running if each._feature == self._feature):
            peer.peers.append(self)
            self.peers.append(peer)
        running.add(self)
        try:
            yield self
        finally:
            running.remove(self)
            self.peers.clear()
