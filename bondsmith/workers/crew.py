"""Sees a Worker through: a slot, a session, and more sessions when one is lost to no fault of the work."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import replace

import anyio

from bondsmith.config.budget import Spent
from bondsmith.errors import EnvironmentFailed
from bondsmith.hosts.pool import MAX_LOSSES, HostPool
from bondsmith.hosts.port import OnWait
from bondsmith.store import atomic
from bondsmith.store.redaction import Redactor
from bondsmith.userfiles import MAX_FILE_BYTES
from bondsmith.workers.assignment import Assignment, Outcome
from bondsmith.workers.parking import Parking
from bondsmith.workers.routing import Choice, choices
from bondsmith.workers.session import Result, run_session

OnStart = Callable[[str, str | None], None]  # told the Launcher and the model of each session
_CARRY_ON = (
    "\n\nAn earlier session on this Step was cut off, through no fault in its work. "
    "Look at `git status` and `git log` for what it left, and carry on from there.\n"
)


class Crew:
    """One per supervisor, so that all Features share what it learns of rate limits and outages."""

    def __init__(self, pool: HostPool) -> None:
        self._pool, self._parking = pool, Parking()

    async def work(self, assignment: Assignment, on_wait: OnWait, on_start: OnStart) -> Outcome:
        """Raises EnvironmentFailed for a refused key, a missing harness, or an outage that does not end."""
        chain = choices(assignment.settings, assignment.routing, assignment.role, assignment.failed, assignment.env)
        spent, cut_off, lost, give_up_at = Spent(), False, 0, math.inf
        while not (limit := assignment.budget.used_up_by(spent)):
            prompt = assignment.prompt + (_CARRY_ON if cut_off else "")
            now = replace(assignment, budget=assignment.budget.less(spent), prompt=prompt)
            choice, result = await self._session(now, chain, give_up_at, on_wait, on_start)
            spent, cut_off = spent + result.spent, cut_off or result.acted
            lost += result.state == "host_lost"
            _raise_if_hopeless(choice, result, lost)
            if result.state not in ("rate_limit", "outage", "host_lost"):
                return Outcome(spent, result.state, result.summary)
            if result.acted or result.state != "outage":
                give_up_at = math.inf
            if result.state == "outage":
                give_up_at = min(give_up_at, anyio.current_time() + choice.table.give_up_after)
        return Outcome(spent, "budget", f"was stopped by its budget: {limit}")

    async def _session(
        self, assignment: Assignment, chain: Sequence[Choice], give_up_at: float, on_wait: OnWait, on_start: OnStart
    ) -> tuple[Choice, Result]:
        while True:
            choice = await self._parking.first_free(chain, on_wait, give_up_at)
            choice.needs(assignment.env)
            lease = self._pool.lease("worker", owner=assignment.feature, label=choice.label, on_wait=on_wait)
            async with lease as slot:
                if self._parking.is_parked(choice):  # another Worker met the limit while this one queued
                    continue
                on_start(choice.name, choice.model)
                try:
                    result = await run_session(assignment, choice, slot)
                finally:
                    _redact_documents(assignment, choice)
                self._learn(choice, result)
                return choice, result

    def _learn(self, choice: Choice, result: Result) -> None:
        if result.acted or result.state == "finished":
            self._parking.worked(choice)
        if result.trouble and result.state in ("rate_limit", "outage"):
            self._parking.park(choice, result.trouble)


def _raise_if_hopeless(choice: Choice, result: Result, hosts_lost: int) -> None:
    where = f"the Launcher {choice.name}"
    if result.state == "bad_key":
        raise EnvironmentFailed(f"is not logged in: {result.summary}", where=where, fix=choice.launcher.login)
    if result.state == "refused":
        fix = "check the model's name, and that the account may use it and has credit"
        raise EnvironmentFailed(f"was refused: {result.summary}", where=where, fix=fix)
    if hosts_lost >= MAX_LOSSES:
        what = f"{hosts_lost} sessions were cut off; the last {result.summary}"
        raise EnvironmentFailed(what, where=where, fix="check the hosts with `bondsmith doctor`")


def _redact_documents(assignment: Assignment, choice: Choice) -> None:
    """The Driver stores the documents that it takes back, and a Worker may have put its environment in one."""
    redactor = Redactor(choice.request(assignment.env).env)
    if assignment.docs.is_symlink() or not assignment.docs.is_dir():
        return
    for path in assignment.docs.iterdir():
        if path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_FILE_BYTES:
            content = path.read_bytes() if os.access(path, os.R_OK) else b""
            if (clean := redactor.known(content)) != content:
                atomic.replace(path, clean)
