"""Recommends a route for each role, from the attempts that the Driver has judged."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bondsmith.views.cost_history import Stint

MIN_SAMPLE = 5


@dataclass(frozen=True)
class RouteFigures:
    launcher: str
    model: str | None
    attempts: int
    passed: int
    usd_per_pass: float | None  # what the failed attempts cost is in it too
    tokens_per_pass: float | None


@dataclass(frozen=True)
class Advice:
    role: str
    routes: list[RouteFigures]
    sample: int  # the judged attempts that it rests on
    reason: str
    config: str | None = None  # TOML to paste; None when there is nothing to recommend


def advise(stints: Iterable[Stint]) -> list[Advice]:
    roles: dict[str, dict[tuple[str, str | None], list[Stint]]] = defaultdict(lambda: defaultdict(list))
    for stint in stints:
        routes = roles[stint.last.role]
        if stint.passed is not None:
            routes[stint.last.launcher, stint.last.asked_model or stint.last.model].append(stint)
    return [
        _advice(role, [_figures(*route, own) for route, own in routes.items()])
        for role, routes in sorted(roles.items())
    ]


def _figures(launcher: str, model: str | None, stints: Sequence[Stint]) -> RouteFigures:
    passed = sum(bool(stint.passed) for stint in stints)

    def per_pass(amounts: Sequence[float | None]) -> float | None:
        return round(sum(filter(None, amounts)) / passed, 6) if passed and None not in amounts else None

    usd, tokens = [each.last.cost_usd for each in stints], [each.last.tokens.total for each in stints]
    return RouteFigures(launcher, model, len(stints), passed, per_pass(usd), per_pass(tokens))


def _advice(role: str, routes: list[RouteFigures]) -> Advice:
    sampled = [route for route in routes if route.attempts >= MIN_SAMPLE]
    sample, able = sum(route.attempts for route in sampled or routes), [route for route in sampled if route.passed]
    if not sampled:
        return Advice(role, routes, sample, f"too few runs: a route needs {MIN_SAMPLE} judged attempts")
    if not able:
        return Advice(role, routes, sample, f"no route with {MIN_SAMPLE} judged attempts has passed: try another")
    unit, costs = _comparable_costs(able)
    cheapest = min(able, key=lambda route: (costs[route], -_rate(route)))
    surest = max(able, key=lambda route: (_rate(route), -costs[route]))
    if len(sampled) == 1:
        reason = "the only route with enough runs, so none is compared with it"
    elif cheapest == surest:
        reason = "it passes most often" + (f", and takes the fewest {unit} per pass" if unit else "")
    else:
        reason = f"first the route with the fewest {unit} per pass, then the one that passes most often"
    return Advice(role, routes, sample, reason, _config(role, cheapest, surest))


def _rate(route: RouteFigures) -> float:
    return route.passed / route.attempts


def _comparable_costs(routes: Sequence[RouteFigures]) -> tuple[str, dict[RouteFigures, float]]:
    """In the best unit that is known for all of them."""
    for unit, key in (("dollars", "usd_per_pass"), ("tokens", "tokens_per_pass")):
        if None not in (costs := {route: getattr(route, key) for route in routes}).values():
            return unit, costs
    return "", dict.fromkeys(routes, 0)


def _config(role: str, first: RouteFigures, then: RouteFigures) -> str:
    table = f"[roles.{_quoted(role) if '.' in role or not role.isascii() else role}]"
    if first == then:
        return "\n".join([table, *_keys(first)])
    return f"{table}\nladder = [{', '.join('{ ' + ', '.join(_keys(rung)) + ' }' for rung in (first, then))}]"


def _keys(route: RouteFigures) -> list[str]:
    return [f"launcher = {_quoted(route.launcher)}", *([f"model = {_quoted(route.model)}"] if route.model else [])]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
