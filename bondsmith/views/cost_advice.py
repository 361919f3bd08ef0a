"""Recommends a route for each role, from the attempts that the Driver has judged."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, TypedDict

from bondsmith.views.worker_attempts import WorkerAttempt

MIN_SAMPLE = 5
# Routes are compared in the first unit that is known for all of them.
_UNITS: dict[str, Literal["usd_per_pass", "tokens_per_pass"]] = {"dollars": "usd_per_pass", "tokens": "tokens_per_pass"}


class RouteFigures(TypedDict):
    launcher: str
    model: str | None
    attempts: int
    passed: int
    usd_per_pass: float | None  # what the failed attempts cost is in it too
    tokens_per_pass: float | None


class Advice(TypedDict):
    role: str
    routes: list[RouteFigures]
    sample: int  # the judged attempts that it rests on
    reason: str
    config: str | None  # TOML to paste; None when there is nothing to recommend


def advise(attempts: Iterable[WorkerAttempt]) -> list[Advice]:
    roles: dict[str, dict[tuple[str, str | None], list[WorkerAttempt]]] = defaultdict(lambda: defaultdict(list))
    for attempt in attempts:
        routes = roles[attempt.last.role]
        if attempt.passed is not None:
            routes[attempt.last.launcher, attempt.last.asked_model or attempt.last.model].append(attempt)
    return [_advice(role, [_figures(*route, own) for route, own in roles[role].items()]) for role in sorted(roles)]


def _figures(launcher: str, model: str | None, attempts: Sequence[WorkerAttempt]) -> RouteFigures:
    passed = sum(bool(attempt.passed) for attempt in attempts)

    def per_pass(amounts: Sequence[float | None]) -> float | None:
        return round(sum(filter(None, amounts)) / passed, 6) if passed and None not in amounts else None

    usd = per_pass([each.last.cost_usd for each in attempts])
    tokens = per_pass([each.last.tokens.total for each in attempts])
    return RouteFigures(
        launcher=launcher, model=model, attempts=len(attempts), passed=passed, usd_per_pass=usd, tokens_per_pass=tokens
    )


def _advice(role: str, routes: list[RouteFigures]) -> Advice:
    sampled = [route for route in routes if route["attempts"] >= MIN_SAMPLE]
    reason, config = _recommendation(role, sampled)
    sample = sum(route["attempts"] for route in sampled or routes)
    return {"role": role, "routes": routes, "sample": sample, "reason": reason, "config": config}


def _recommendation(role: str, sampled: list[RouteFigures]) -> tuple[str, str | None]:
    if not sampled:
        return f"too few runs: a route needs {MIN_SAMPLE} judged attempts", None
    if not (able := [route for route in sampled if route["passed"]]):
        return f"no route with {MIN_SAMPLE} judged attempts has passed: try another", None
    unit = next((unit for unit, key in _UNITS.items() if all(route[key] is not None for route in able)), "")

    def cost(route: RouteFigures) -> float:
        return (route[_UNITS[unit]] or 0) if unit else 0

    cheapest = min(able, key=lambda route: (cost(route), -route["passed"] / route["attempts"]))
    surest = max(able, key=lambda route: (route["passed"] / route["attempts"], -cost(route)))
    if len(sampled) == 1:
        reason = "the only route with enough runs, so none is compared with it"
    elif cheapest == surest:
        reason = "it passes most often" + (f", and takes the fewest {unit} per pass" if unit else "")
    else:
        reason = f"first the route with the fewest {unit} per pass, then the one that passes most often"
    return reason, _config(role, cheapest, surest)


def _config(role: str, *routes: RouteFigures) -> str:
    import tomlkit

    first, then = ({key: route[key] for key in ("launcher", "model") if route[key]} for route in routes)
    return tomlkit.dumps({"roles": {role: first if first == then else {"ladder": [first, then]}}}).strip()
