"""Where the tokens, the money and the time went. `cost` and the dashboard both show this."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, fields
from typing import Any

from bondsmith.base.errors import BondsmithError
from bondsmith.home.paths import Home
from bondsmith.home.sessions import SessionRecord, Tokens
from bondsmith.views.cost_advice import advise
from bondsmith.views.cost_history import FeatureHistory, Stint, feature_history, place_of
from bondsmith.views.steps import attempt_path

Figures = dict[str, Any]
MAX_LINKS = 20
GROUPINGS: dict[str, Callable[[str, SessionRecord], str]] = {
    "feature": lambda feature, _: feature,
    "phase": lambda _, record: record.phase,
    "step": lambda _, record: f"{record.phase}/{record.step}",
    "role": lambda _, record: record.role,
    "launcher": lambda _, record: record.launcher,
    "model": lambda _, record: record.model or "unknown",
}


def cost_report(home: Home, name: str | None = None) -> Figures:
    """`cost --json`, for one Feature or for all. A figure that no session reports is None."""
    histories, unread = [], []
    for folder in map(home.feature, [name] if name is not None else home.feature_names()):
        try:
            histories.append(feature_history(home, folder))
        except BondsmithError as error:
            if name is not None:
                raise
            unread.append({"feature": folder.name, "problem": error.what})
    stints = [stint for each in histories for stint in each.stints]
    return {
        "total": _figures([record for stint in stints for record in stint.records], stints),
        **{f"by_{word}": _grouped(stints, key) for word, key in GROUPINGS.items()},
        "proven_tasks": [task for each in histories for task in _proven_tasks(each)],
        "failing_postconditions": _failing(histories),
        "recommendations": [asdict(advice) for advice in advise(stints)],
        "unread": unread,
    }


def _figures(records: Sequence[SessionRecord], stints: Iterable[Stint]) -> Figures:
    firsts = [stint.passed for stint in stints if stint.is_first]
    tokens = Tokens(*(_sum(getattr(each.tokens, kind.name) for each in records) for kind in fields(Tokens)))
    return {
        "sessions": len(records),
        "tokens": asdict(tokens) | {"total": tokens.total},
        "cost_usd": _sum(each.cost_usd for each in records),
        "sessions_of_unknown_cost": sum(each.cost_usd is None and each.tokens.total != 0 for each in records),
        "seconds": _sum(each.seconds for each in records),
        "first_tries": len(firsts),
        "first_try_passes": firsts.count(True),
        "first_try_pass_rate": round(firsts.count(True) / len(firsts), 4) if firsts else None,
    }


def _sum(amounts: Iterable[Any]) -> Any:
    known = [amount for amount in amounts if amount is not None]
    return round(sum(known), 8) if known else None


def _grouped(stints: Iterable[Stint], key: Callable[[str, SessionRecord], str]) -> list[Figures]:
    """The dearest first. A session counts where it ran, and a verdict where the last session of its attempt did."""
    records, judged = defaultdict(list), defaultdict(list)
    for stint in stints:
        judged[key(stint.feature, stint.last)].append(stint)
        for record in stint.records:
            records[key(stint.feature, record)].append(record)
    rows = [{"name": name, **_figures(own, judged[name])} for name, own in sorted(records.items())]
    return sorted(rows, key=lambda row: (-(row["cost_usd"] or 0), -(row["tokens"]["total"] or 0)))


def _proven_tasks(history: FeatureHistory) -> Iterable[Figures]:
    by_task = defaultdict(list)
    for stint in history.stints:
        by_task[stint.last.phase, stint.last.task].append(stint)
    for phase, task in dict.fromkeys(history.proven):
        stints = by_task[phase, task]
        figures = _figures([record for stint in stints for record in stint.records], stints)
        yield {"feature": history.folder.name, "phase": phase, "task": task, **figures}


def _failing(histories: Iterable[FeatureHistory]) -> list[Figures]:
    """Those that fail most come first, each with its latest attempts."""
    checks, failures = Counter[str](), defaultdict(list)
    for history in histories:
        checks.update(event["condition"] for event in history.checks)
        for event in (event for event in history.checks if not event["holds"]):
            where = {"feature": history.folder.name, **place_of(event)._asdict(), "time": event["time"]}
            folder = str(history.folder.attempts / attempt_path(event))
            failures[event["condition"]].append(where | {"found": event["found"], "folder": folder})
    return [
        {
            "condition": condition,
            "failures": len(attempts),
            "checks": checks[condition],
            "attempts": sorted(attempts, key=lambda each: each["time"], reverse=True)[:MAX_LINKS],
        }
        for condition, attempts in sorted(failures.items(), key=lambda item: (-len(item[1]), item[0]))
    ]
