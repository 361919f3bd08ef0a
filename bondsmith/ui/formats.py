"""Amounts and times, short enough for a column."""

import time
from datetime import datetime

from bondsmith.views import amounts

UNKNOWN = "–"
_AGES = (("d", 86400), ("h", 3600), ("m", 60))
_SCALES = (("G", 10**9), ("M", 10**6), ("k", 1000))


def dollars(usd: float | None) -> str:
    if usd is None:
        return UNKNOWN
    return amounts.dollars(usd) if usd < 0.01 else f"${usd:,.2f}"


def tokens(count: float | None) -> str:
    if count is None:
        return UNKNOWN
    return next((f"{count / scale:.1f}{unit}" for unit, scale in _SCALES if count >= scale), f"{count:.0f}")


def duration(seconds: float | None) -> str:
    return UNKNOWN if seconds is None else amounts.duration(seconds)


def seconds_of(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def lasted(started: str, ended: str | None) -> float:
    return max(0, (seconds_of(ended) if ended else time.time()) - seconds_of(started))


def age(stamp: str | None) -> str:
    if not stamp:
        return UNKNOWN
    seconds = lasted(stamp, None)
    return next((f"{seconds // span:.0f}{unit}" for unit, span in _AGES if seconds >= span), "<1m")


def clock(stamp: str | float, form: str = "%H:%M:%S") -> str:
    """In this machine's time zone, which is the reader's."""
    return time.strftime(form, time.localtime(seconds_of(stamp) if isinstance(stamp, str) else stamp))


def percent(part: float | None, whole: float | None = 1) -> str:
    """A length in a chart."""
    return f"{100 * part / whole:.3f}%" if part and whole else "0"
