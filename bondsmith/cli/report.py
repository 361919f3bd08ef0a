"""Lays out where a Feature stands, why, and what to run next."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from bondsmith.base.events import Event, StepEvent
from bondsmith.base.files import current_checkout
from bondsmith.base.text import one_line, plain
from bondsmith.cli.terminal import layout, paint, table, verdict_lines
from bondsmith.views.next_commands import next_commands
from bondsmith.views.outcome_text import Layout
from bondsmith.views.status import FeatureStatus, FeatureSummary, most_urgent_step, why_held
from bondsmith.views.steps import RESTING, STATE_AFTER, StepView, shown_reason, step_name

MAX_RESTING = 10
MAX_SAID = 10_000  # it may be a command, with long paths
_COLOURS = {"passed": "green", "done": "green", "ready": "green", "held": "red", "failed": "red", "running": "cyan"}
_COLOURS |= dict.fromkeys(("waiting", "interrupted", "queued"), "yellow")


def _coloured(state: str, width: int = 0) -> str:
    return paint(state.ljust(width), _COLOURS.get(state), dim=state not in _COLOURS)


def report_lines(view: FeatureStatus, *, verbose: bool = False, about: Iterable[str] = ()) -> Iterator[str]:
    """The verdict, its details, what the caller says `about` the Feature, and last the commands to run next."""
    shown, verdict = layout(verbose=verbose, rest=f"`bondsmith status {view['name']} -v` shows"), view["verdict"]
    resting = [step for step in view["steps"] if step["state"] in RESTING]
    is_told = bool(verdict) and not (resting and shown_reason(resting[0]))
    if verdict and is_told:
        opening = ", and could not be checked" if verdict["result"] == "could_not_check" else ""
        yield f"{headline(view)}{opening}: {paint(verdict['sentence'] + '.', bold=True)}"
    else:
        yield headline(view)
    for index, step in enumerate(resting[:MAX_RESTING]):
        yield from ("", *_why(step, shown, is_told=is_told and not index, verbose=verbose))
    if len(resting) > MAX_RESTING:
        yield from ("", f"and {len(resting) - MAX_RESTING} more Steps, which --json has")
    if view["reason"] and not resting:
        yield from ("", plain(view["reason"]))
    if verdict and not resting:
        yield from (*shown.details(verdict), *about, *shown.last_lines(verdict))
    else:
        yield from about
    yield from _next_lines(view)


def headline(view: FeatureSummary) -> str:
    phase = f", Phase {view['phase']}" if view["state"] != "done" else ""
    return f"{paint(view['name'], bold=True)} is {_coloured(view['state'])} (Flow {view['flow']}{phase})"


def step_lines(view: FeatureStatus, *, verbose: bool) -> Iterator[str]:
    for (phase, task), group in groupby(view["steps"], key=lambda step: (step["phase"], step["task"])):
        steps, title = list(group), f"{phase}, Task {task}" if task else phase
        if all(step["state"] == "pending" and not step["attempt"] for step in steps):
            waits = f"waits for {steps[0]['waits_for']}" if steps[0]["waits_for"] else "pending"
            yield f"{title}  {paint(waits, dim=True)}"
            continue
        yield title
        width = max(len(step["step"]) for step in steps)
        for step in steps:
            notes = [f"attempt {step['attempt']}"] if step["attempt"] > 1 else []
            if step["waits_for"]:
                notes.append(f"waits for {step['waits_for']}")
            yield f"  {_coloured(step['state'], 11)}  {step['step']:{width}}  {one_line(', '.join(notes))}".rstrip()
            if verbose and step["state"] == "passed":
                yield from (f"  {line}" for line in verdict_lines(step["conditions"]))
            elif step["state"] == "pending" and step["attempts"] and (left := step["attempts"][-1]["not_reached"]):
                yield paint(f"{'':15}failed early; not reached: {one_line('; '.join(left), 1000)}", dim=True)


def _next_lines(view: FeatureStatus) -> Iterator[str]:
    """The likeliest command comes last, nearest to the prompt."""
    if view["decisions"]:
        yield from ("", "To decide:")
        yield from (f"  {one_line(each['id'])}  {one_line(each['summary'])}" for each in view["decisions"])
    yield ""
    others = [each for each in next_commands(view, current_checkout()) if each.command != view["next"]]
    yield from (f"{plain(each.label)}: {paint(each.command, bold=True)}" for each in others)
    if view["next"]:
        yield f"Next: {paint(view['next'], bold=True)}"
    elif all(repo["head"] == repo["base"] for repo in view["repos"]):
        yield "No repo was changed."


def _why(step: StepView, shown: Layout, *, is_told: bool, verbose: bool) -> Iterator[str]:
    attempt = f" on attempt {step['attempt']}" if step["attempt"] else ""
    if reason := shown_reason(step):
        reason = f"{' for' if step['state'] == 'waiting' else ':'} {plain(reason)}"
    yield f"{paint(step_name(step), bold=True)} is {_coloured(step['state'])}{attempt}{reason}"
    if outcome := why_held(step):
        if not is_told and outcome["sentence"] not in reason:
            yield shown.sentence(outcome)
        yield from (*shown.details(outcome), *shown.last_lines(outcome))
    if verbose and step["state"] != "interrupted" and step["conditions"]:
        yield from ("", *verdict_lines(step["conditions"]))


def overview_lines(views: list[FeatureSummary]) -> list[str]:
    rows = [(view["name"], view["state"], view["phase"] or "", _now(view), view["next"] or "") for view in views]
    return table([("FEATURE", "STATE", "PHASE", "NOW", "NEXT"), *rows])


def _now(view: FeatureSummary) -> str:
    if not (step := most_urgent_step(view)):
        return one_line(view["reason"], 100)
    awaited = step["reason"] if step["state"] == "waiting" else step["waits_for"]
    reason = step["reason"].removeprefix("failed: ")
    why = f" waits for {awaited}" if awaited else f": {reason}" if reason else ""
    others = len(view["open"]) - 1
    return one_line(f"{step_name(step)}{why}", 100) + (f" (+{others})" if others else "")


def event_headline(event: Event) -> str | None:
    """A line for someone who watches a run. None for an event that is only of interest later."""
    match event["type"]:
        case "step_started" | "step_advanced":
            return _step_headline(event)
        case "step_queued":
            return _step_headline(event, f"waits for {event['waits_for']}")
        case "step_skipped" | "step_failed" | "step_held" | "step_waiting" | "step_interrupted":
            return _step_headline(event, event["reason"].removeprefix("failed: "))
        case "phase_started":
            return f"Phase {event['phase']}"
        case "reloaded":
            return f"Reloaded. Changed: {', '.join(event['changed']) or 'nothing'}"
        case "outdated":
            return f"{paint('out of date', 'yellow')}  {one_line(event['subject'])}: {one_line(event['reason'], 1000)}"
        case "said":
            return f"{'':11}  {plain(event['text']).replace(chr(10), ' ')[:MAX_SAID]}"
        case "worker_finished":
            return None if event["how"] == "finished" else f"{'':11}  the Worker {one_line(event['summary'])}"
        case "edit_detected":
            return f"Edited, not by the Driver, and put back: {', '.join(event['files'])}"
    return None


def _step_headline(event: StepEvent, why: str = "") -> str:
    attempt = f" (attempt {event['attempt']})" if event["attempt"] > 1 and event["type"] != "step_skipped" else ""
    line = f"{_coloured(STATE_AFTER[event['type']], 11)}  {step_name(event)}{attempt}"
    return f"{line}: {one_line(why)}" if why else line
