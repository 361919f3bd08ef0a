"""Says where a Feature stands, why, and what to run next."""

from collections.abc import Iterator
from itertools import groupby

from bondsmith.base.text import one_line, plain
from bondsmith.cli.terminal import paint, table
from bondsmith.cli.verdicts import verdict_lines
from bondsmith.home.event_log import Event
from bondsmith.views.event_text import place
from bondsmith.views.next_commands import next_commands
from bondsmith.views.status import View

COLOURS = {"passed": "green", "done": "green", "held": "red", "failed": "red", "running": "cyan", "ready": "green"}
RESTING = ("held", "waiting", "interrupted")
MAX_CAUSES = 10

_STATES = {"step_advanced": "passed", "step_started": "running"}
COLOURS |= dict.fromkeys(("waiting", "interrupted", "queued"), "yellow")


def coloured(state: str, width: int = 0) -> str:
    return paint(state.ljust(width), COLOURS.get(state), dim=state not in COLOURS)


def headline(view: View) -> str:
    phase = f", Phase {view['phase']}" if view["state"] != "done" else ""
    return f"{paint(view['name'], bold=True)} is {coloured(view['state'])} (Flow {view['flow']}{phase})"


def step_lines(view: View) -> Iterator[str]:
    for (phase, task), rows in groupby(view["steps"], key=lambda row: (row["phase"], row["task"])):
        steps, title = list(rows), f"{phase}, Task {task}" if task else phase
        if all(row["state"] == "pending" and not row["attempt"] for row in steps):
            waits = f"waits for {steps[0]['waits_for']}" if steps[0]["waits_for"] else "pending"
            yield f"{title}  {paint(waits, dim=True)}"
            continue
        yield title
        width = max(len(row["step"]) for row in steps)
        for row in steps:
            notes = [f"attempt {row['attempt']}"] * (row["attempt"] > 1) + [f"waits for {row['waits_for']}"] * bool(
                row["waits_for"]
            )
            yield f"  {coloured(row['state'], 11)}  {row['step'].ljust(width)}  {one_line(', '.join(notes))}".rstrip()


def outcome_lines(view: View) -> Iterator[str]:
    """The cause of each rest, then the way on."""
    resting = [row for row in view["steps"] if row["state"] in RESTING]
    for row in resting[:MAX_CAUSES]:
        yield from ("", *_cause(row))
    if len(resting) > MAX_CAUSES:
        yield from ("", f"and {len(resting) - MAX_CAUSES} more Steps, which --json has")
    if view["reason"] and not resting:
        yield from ("", plain(view["reason"]))
    if view["decisions"]:
        yield from (
            "",
            "To decide:",
            *(f"  {one_line(each['id'])}  {one_line(each['summary'])}" for each in view["decisions"]),
        )
    yield ""
    yield from _way_lines(view)


def _cause(row: View) -> Iterator[str]:
    attempt = f" on attempt {row['attempt']}" if row["attempt"] else ""
    obvious = row["reason"].startswith("failed: ") and "budget" not in row["reason"]
    reason = "" if obvious else f"{' for' if row['state'] == 'waiting' else ':'} {plain(row['reason'])}"
    yield f"{paint(place(row), bold=True)} is {coloured(row['state'])}{attempt}{reason}"
    if row["state"] != "interrupted":
        yield from verdict_lines(row["conditions"])


def _way_lines(view: View) -> Iterator[str]:
    """The likeliest way comes last, where the eye ends."""
    ways = [way for way in next_commands(view) if way.command != view["next"]]
    yield from (f"{plain(way.label)}: {paint(way.command, bold=True)}" for way in ways)
    if view["next"]:
        yield f"Next: {paint(view['next'], bold=True)}"
    elif not ways:
        yield "No repo was changed."


def overview_lines(views: list[View]) -> list[str]:
    rows = [(view["name"], view["state"], view["phase"] or "", _now(view), view["next"] or "") for view in views]
    return table([("FEATURE", "STATE", "PHASE", "NOW", "NEXT"), *rows])


def _now(view: View) -> str:
    lanes = sorted(view["open"], key=lambda lane: lane["state"] not in RESTING)
    if not lanes:
        return one_line(view["reason"], 100)
    lane = lanes[0]
    awaited = lane["reason"] if lane["state"] == "waiting" else lane["waits_for"]
    why = f" waits for {awaited}" if awaited else f": {lane['reason']}" if lane["reason"] else ""
    return one_line(f"{place(lane)}{why}", 100) + (f" (+{len(lanes) - 1})" if len(lanes) > 1 else "")


def event_headline(event: Event) -> str | None:
    """For someone who watches a run. None for an event that is only of interest later."""
    kind = event["type"]
    if kind in (
        "step_started",
        "step_advanced",
        "step_skipped",
        "step_failed",
        "step_held",
        "step_waiting",
        "step_interrupted",
        "step_queued",
    ):
        state = _STATES.get(kind, kind.removeprefix("step_"))
        return f"{coloured(state, 11)}  {place(event)}{_remark(event)}"
    match kind:
        case "phase_started":
            return f"Phase {event['phase']}"
        case "reloaded":
            return f"Reloaded. Changed: {', '.join(event['changed']) or 'nothing'}"
        case "said":
            return f"{'':11}  {one_line(event['text'], 1000)}"
        case "worker_finished" if event["how"] != "finished":
            return f"{'':11}  the Worker {one_line(event['summary'])}"
        case "edit_detected":
            return f"Edited, not by the Driver, and put back: {', '.join(event['files'])}"
    return None


def _remark(event: Event) -> str:
    attempt = f" (attempt {event['attempt']})" if event["attempt"] > 1 and event["type"] != "step_skipped" else ""
    why = (
        f"waits for {event['waits_for']}"
        if event.get("waits_for")
        else event.get("reason", "").removeprefix("failed: ")
    )
    return f"{attempt}: {one_line(why)}" if why else attempt
