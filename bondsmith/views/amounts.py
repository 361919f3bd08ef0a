"""Tokens, dollars, time and sizes as text. What was not reported is unknown, never 0."""

import time
from datetime import datetime


def dollars(usd: float | None, unknown: str = "unknown", *, cents_from: float = 1) -> str:
    """An amount under `cents_from` gets four decimals."""
    if usd is None:
        return unknown
    return f"${usd:,.2f}" if usd >= cents_from or usd == 0 else f"${usd:.4f}"


def tokens(count: float | None) -> str:
    return "unknown" if count is None else f"{count:,.0f}"


def short_count(count: float | None, unknown: str = "unknown", *, space: str = "") -> str:
    """Such as 1.5k."""
    if count is None:
        return unknown
    scales = (("G", 10**9), ("M", 10**6), ("k", 1000))
    return next((f"{count / by:.1f}{space}{unit}" for unit, by in scales if count >= by), f"{count:.0f}{space}")


def size(count: int) -> str:
    return f"{short_count(count, space=' ')}B"


def duration(seconds: float | None, unknown: str = "unknown") -> str:
    if seconds is None:
        return unknown
    minutes = int(seconds // 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02}m"
    return f"{minutes}m {int(seconds % 60):02}s" if minutes else f"{seconds:.1f}s"


def seconds_of(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def lasted(started: str, ended: str | None = None) -> float:
    """Seconds, up to now if it has not ended."""
    return max(0, (seconds_of(ended) if ended else time.time()) - seconds_of(started))
