"""Keeps every Feature off a Launcher that is rate limited or down, until it is worth trying again."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import anyio

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.config.routes import MAX_WAIT
from bondsmith.hosts.port import OnWait
from bondsmith.workers.reports import Trouble
from bondsmith.workers.routing import Choice

MAX_BACKOFF = 600
LONGEST_NAP = 60  # the loop's clock stops while a laptop sleeps, and a usage window's does not


@dataclass(frozen=True)
class Spell:
    """A run of failures of one kind, with no good session between them."""

    trouble: Trouble
    strikes: int
    deadline: float  # on the loop's clock
    until: float  # on the wall clock

    @property
    def left(self) -> float:
        return min(self.deadline - anyio.current_time(), self.until - time.time())


class Backoff:
    def __init__(self) -> None:
        self._spells: dict[str, Spell] = {}

    def is_parked(self, choice: Choice) -> bool:
        return choice.name in self._spells and self._spells[choice.name].left > 0

    def park(self, choice: Choice, trouble: Trouble) -> None:
        last = self._spells.get(choice.name)
        if last and last.left > 0 and last.left >= (trouble.wait or 0):
            return  # Workers that ran side by side met the same failure
        same = last and last.trouble.kind == trouble.kind and -last.left < MAX_BACKOFF
        strikes = last.strikes if last and same else 0
        backoff = min(choice.table.backoff * 2 ** min(strikes, 30), max(MAX_BACKOFF, choice.table.backoff))
        wait = min(max(trouble.wait, backoff if strikes else 0) if trouble.wait else backoff, MAX_WAIT)
        self._spells[choice.name] = Spell(trouble, strikes + 1, anyio.current_time() + wait, time.time() + wait)

    def worked(self, choice: Choice) -> None:
        """The model answered, so the next failure starts a new spell."""
        if not self.is_parked(choice):
            self._spells.pop(choice.name, None)

    async def first_free(self, chain: Sequence[Choice], on_wait: OnWait, give_up_at: float) -> Choice:
        """Waits while the whole chain is parked. An outage that lasts past `give_up_at` raises."""
        told = ""
        while not (free := next((each for each in chain if not self.is_parked(each)), None)):
            choice = min(chain, key=lambda each: self._spells[each.name].left)
            spell = self._spells[choice.name]
            if spell.trouble.kind == "outage" and anyio.current_time() >= give_up_at:
                fix = "check the network, the harness's base URL and its provider's status, then resume"
                raise EnvironmentFailed(f"is still down: {spell.trouble.message}", where=choice.name, fix=fix)
            if told != (reason := _reason(choice, spell)):
                on_wait(told := reason)
            await anyio.sleep(min(max(spell.left, 0), LONGEST_NAP))
        if told:
            on_wait("")
        return free


def _reason(choice: Choice, spell: Spell) -> str:
    until = datetime.fromtimestamp(spell.until).astimezone().isoformat(sep=" ", timespec="seconds")
    cause = "a rate limit" if spell.trouble.kind == "rate_limit" else "an outage"
    return f"{cause}: {choice.name} is parked until {until}"
