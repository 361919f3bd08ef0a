"""What some sessions have used, in money, tokens and time. One that runs, or was killed, counts as far as it got."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import TypedDict, TypeVar

from bondsmith.base.names import COMMAND_LAUNCHER, COMMAND_ROLE
from bondsmith.home.sessions import SessionRecord, Tokens
from bondsmith.views.amounts import dollars, duration, short_count, tokens

Number = TypeVar("Number", int, float)
Row = TypeVar("Row", bound="Usage")
AT_LEAST = "at least "
_KINDS = [kind.name for kind in fields(Tokens)]


class Usage(TypedDict):
    """A figure that no session reports is None."""

    sessions: int
    sessions_running: int
    tokens: dict[str, int | None]  # each field of `Tokens`, and "total"
    sessions_of_unknown_tokens: int
    cost_usd: float | None
    sessions_of_unknown_cost: int
    seconds: float | None
    sessions_of_unknown_time: int


def is_command(record: SessionRecord) -> bool:
    """Whether it is a Step's `run`, which has no model."""
    return (record.role, record.launcher) == (COMMAND_ROLE, COMMAND_LAUNCHER)


def usage_of(records: Sequence[SessionRecord]) -> Usage:
    used = Tokens(*(_sum(getattr(each.tokens, kind) for each in records) for kind in _KINDS))
    of_models = [each for each in records if not is_command(each)]
    return {
        "sessions": len(records),
        "sessions_running": sum(each.state == "running" for each in records),
        "tokens": vars(used) | {"total": used.total},
        "sessions_of_unknown_tokens": sum(each.tokens.total is None for each in of_models),
        "cost_usd": _sum(each.cost_usd for each in records),
        "sessions_of_unknown_cost": sum(each.cost_usd is None and each.tokens.total != 0 for each in of_models),
        "seconds": _sum(each.seconds for each in records),
        "sessions_of_unknown_time": sum(each.seconds is None for each in records),
    }


def costliest_first(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (-(row["cost_usd"] or 0), -(row["tokens"]["total"] or 0)))


def _sum(amounts: Iterable[Number | None]) -> Number | None:
    known = [amount for amount in amounts if amount is not None]
    return round(sum(known), 8) if known else None


def money_of(usage: Usage, at_least: str = AT_LEAST) -> str:
    return _told(dollars(usage["cost_usd"] or 0), usage["cost_usd"], usage["sessions_of_unknown_cost"], at_least)


def tokens_of(usage: Usage, at_least: str = AT_LEAST, *, short: bool = False) -> str:
    total = usage["tokens"]["total"]
    return _told((short_count if short else tokens)(total or 0), total, usage["sessions_of_unknown_tokens"], at_least)


def time_of(usage: Usage, at_least: str = AT_LEAST) -> str:
    return _told(duration(usage["seconds"] or 0), usage["seconds"], usage["sessions_of_unknown_time"], at_least)


def _told(text: str, amount: float | None, lacking: int, at_least: str) -> str:
    """A sum reads as 0 only where no session can have added to it."""
    if not lacking:
        return text
    return at_least + text if amount else "unknown"


def token_parts(usage: Usage) -> str:
    """The kinds of tokens that make up the total."""
    words = {"input": "in", "output": "out", "cache_read": "read from the cache", "cache_write": "written to the cache"}
    return ", ".join(f"{short_count(count)} {word}" for kind, word in words.items() if (count := usage["tokens"][kind]))


def usage_line(usage: Usage) -> str:
    return f"cost: {money_of(usage)}; tokens: {tokens_of(usage)}; Workers' time: {time_of(usage)}"
